#include "driver.h"
#include "tre.h"

int main(int argc, char **argv) {
    char *lines = document(read_input(argv[2]), "", "%s %s, %s %s\n", 3, "");
    const char *patterns[] = {"(th|sh|ch)[aeiou]{1,3}(n|r|s)+", "([a-z]+) ([a-z]{2,6}), (x|y|z)?",
                              "([aeiou])[a-z]*\\1 ", "^(([a-m]+|[n-z]+) ?){2,4}$"};
    uint64_t sum = 0;
    for (int round = atoi(argv[1]); round--;) {
        regex_t regex;
        regmatch_t groups[4] = {0};
        if (tre_regcomp(&regex, patterns[round % 4], REG_EXTENDED | REG_NEWLINE))
            return 1;
        if (!tre_regexec(&regex, lines + round % 20, 4, groups, 0))
            sum = sum * 31 + groups[1].rm_eo;
        if (round % 16 == 0) {
            regamatch_t near = {0};
            regaparams_t costs;
            tre_regaparams_default(&costs), costs.max_cost = 2;
            sum += tre_regaexec(&regex, lines, &near, costs, 0) + near.cost;
        }
        tre_regfree(&regex);
    }
    report(&sum, sizeof sum);
}
