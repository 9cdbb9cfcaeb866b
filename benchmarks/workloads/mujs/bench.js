// Objects, calls and arithmetic.
function Point(x, y) { this.x = x; this.y = y; }
Point.prototype.far = function (o) { return Math.abs(this.x - o.x) + Math.abs(this.y - o.y); };
var total = 0;
for (var r = 0; r < 140; r++) {
  var points = [];
  for (var i = 0; i < 30; i++) points.push(new Point(i * r % 17, i * i % 23));
  points.forEach(function (p) { for (var j = 0; j < 30; j++) total += p.far(points[j]); });
}
print(total);
