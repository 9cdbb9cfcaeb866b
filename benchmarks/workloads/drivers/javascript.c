#include "driver.h"
#include "mujs.h"

static const char *PROGRAM =
    "function Point(x, y) { this.x = x; this.y = y; }"
    "Point.prototype.far = function (o) { return Math.abs(this.x - o.x) + Math.abs(this.y - o.y); };"
    "var total = 0;"
    "for (var r = 0; r < rounds; r++) {"
    "  var points = [];"
    "  for (var i = 0; i < 30; i++) points.push(new Point(i * r % 17, i * i % 23));"
    "  points.forEach(function (p) { for (var j = 0; j < 30; j++) total += p.far(points[j]); });"
    "}";

static const char *SECOND_PROGRAM =
    "var total = 0;"
    "for (var r = 0; r < rounds; r++) {"
    "  var counts = {}, words = [];"
    "  for (var i = 0; i < 200; i++) words.push('w' + (i * i + r) % 61);"
    "  words.sort().forEach(function (word) { counts[word] = (counts[word] || 0) + 1; });"
    "  total += JSON.stringify(counts).length + words.join(' ').lastIndexOf('w3');"
    "}";

int main(int argc, char **argv) {
    js_State *state = js_newstate(NULL, NULL, 0);
    js_pushnumber(state, atoi(argv[1]));
    js_setglobal(state, "rounds");
    js_dostring(state, argc > 2 ? SECOND_PROGRAM : PROGRAM);
    js_getglobal(state, "total");
    puts(js_tostring(state, -1));
}
