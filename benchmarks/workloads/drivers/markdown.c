#include "cmark.h"
#include "driver.h"

int main(int argc, char **argv) {
    char *text = document(read_input(argv[2]), "[ref]: /there\n\n",
                          "## %s\n\nSome *%s* and **strong** words, with `code` and a [link][ref]\n"
                          "that runs on to <b>a second line</b> &amp; ends \"here\".\n\n"
                          "> - %s\n> - [%s](/a/path?to=it)\n\n```c\nint x = y < 3;\n```\n\n",
                          200, "");
    char *html = NULL, *again = NULL;
    for (int round = atoi(argv[1]); round--;) {
        cmark_node *tree = cmark_parse_document(text, strlen(text), CMARK_OPT_VALIDATE_UTF8);
        free(html), html = cmark_render_html(tree, 0);
        free(again), again = cmark_render_commonmark(tree, 0, 60);
        cmark_node_free(tree);
    }
    report(html, strlen(html)), report(again, strlen(again));
}
