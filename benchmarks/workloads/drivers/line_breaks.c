#include "driver.h"
#include "linebreak.h"
#include "wordbreak.h"

int main(int argc, char **argv) {
    char *text =
        document(read_input(argv[2]), "", "%s “%s”, слово %s (3.14) 日本語の文 %s.\n", 1000, "");
    size_t size = strlen(text);
    char *lines = malloc(size), *words = malloc(size);
    init_linebreak(), init_wordbreak();
    for (int round = atoi(argv[1]); round--;) {
        set_linebreaks_utf8((utf8_t *)text, size, "en", lines);
        set_wordbreaks_utf8((utf8_t *)text, size, "en", words);
    }
    report(lines, size), report(words, size);
}
