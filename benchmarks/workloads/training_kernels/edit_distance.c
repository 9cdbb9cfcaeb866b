/* The fewest edits between two strings. */
#include "kernel.h"

enum { LENGTH = 300 };
static char first[LENGTH], second[LENGTH];
static int rows[2][LENGTH + 1];

int distance(void) {
    for (int j = 0; j <= LENGTH; j++)
        rows[0][j] = j;
    for (int i = 1; i <= LENGTH; i++) {
        int *row = rows[i & 1], *above = rows[~i & 1];
        row[0] = i;
        for (int j = 1; j <= LENGTH; j++) {
            int best = above[j - 1] + (first[i - 1] != second[j - 1]);
            if (above[j] + 1 < best)
                best = above[j] + 1;
            if (row[j - 1] + 1 < best)
                best = row[j - 1] + 1;
            row[j] = best;
        }
    }
    return rows[LENGTH & 1][LENGTH];
}

int main(int argc, char **argv) {
    int total = 0;
    for (int round = atoi(argv[1]); round--;) {
        for (int i = 0; i < LENGTH; i++)
            first[i] = next_random() >> 22, second[i] = next_random() >> 22;
        total += distance();
    }
    report(&total, sizeof total);
}
