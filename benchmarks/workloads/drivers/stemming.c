#include "api.h"
#include "driver.h"
#include "stem_english.h"
#include "stem_french.h"
#include "stem_german.h"

int main(int argc, char **argv) {
    char *text = document(read_input(argv[2]), "", "%sing %sement %sungen %s ", 500, "");
    struct SN_env *states[] = {english_create_env(), french_create_env(), german_create_env()};
    int (*stem[])(struct SN_env *) = {english_stem, french_stem, german_stem};
    uint64_t sum = 0;
    for (int round = atoi(argv[1]); round--;)
        for (char *word = text, *end; (end = strchr(word, ' ')); word = end + 1)
            for (int i = 0; i < 3; i++) {
                SN_set_current(states[i], end - word, (symbol *)word), stem[i](states[i]);
                sum = sum * 31 + states[i]->l;
            }
    report(&sum, sizeof sum);
}
