#include "driver.h"
#include "jansson.h"

int main(int argc, char **argv) {
    char *text = document(read_input(argv[2]), "[",
                          "{\"%s\": \"%s, as the caf\\u00e9's owner put it in a long letter\",\n"
                          "  \"said\": \"\\\"%s\\\" and %s, naïvely\", \"seen\": true},\n",
                          500, "0]");
    static char printed[1 << 18];
    json_object_seed(1);
    for (int round = atoi(argv[1]); round--;) {
        json_t *tree = json_loads(text, 0, NULL);
        if (!json_dumpb(tree, printed, sizeof printed, JSON_INDENT(2) | JSON_ENSURE_ASCII))
            return 1;
        json_decref(tree);
    }
    report(printed, sizeof printed);
}
