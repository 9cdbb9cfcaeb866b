#include "driver.h"
#include "gumbo.h"

static uint64_t walk(const GumboNode *node) {
    if (node->type != GUMBO_NODE_ELEMENT)
        return node->v.text.text[0];
    uint64_t sum = node->v.element.tag;
    for (unsigned i = 0; i < node->v.element.children.length; i++)
        sum = sum * 31 + walk(node->v.element.children.data[i]);
    return sum;
}

int main(int argc, char **argv) {
    char *page = document(read_input(argv[2]), "<!DOCTYPE html><title>Page</title>",
                          "<div class=\"%s\"><p>A paragraph about <b>%s</b> &amp; the rest of it, "
                          "<a href='/%s'>with a link</a><table><tr><td>%s</table></div>\n",
                          200, "");
    uint64_t sum = 0;
    for (int round = atoi(argv[1]); round--;) {
        GumboOutput *output = gumbo_parse(page);
        sum += walk(output->root);
        gumbo_destroy_output(&kGumboDefaultOptions, output);
    }
    report(&sum, sizeof sum);
}
