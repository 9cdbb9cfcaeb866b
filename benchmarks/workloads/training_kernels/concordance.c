/* Kendall's count of pairs that two rankings order alike. */
#include "kernel.h"

enum { N = 400 };
static int first[N], second[N];

int concordance(void) {
    int score = 0;
    for (int i = 0; i < N; i++)
        for (int j = 0; j < i; j++) {
            int agreement = (first[i] - first[j]) * (second[i] - second[j]);
            if (agreement > 0)
                score++;
            else if (agreement < 0)
                score--;
        }
    return score;
}

int main(int argc, char **argv) {
    long total = 0;
    for (int round = atoi(argv[1]); round--;) {
        for (int i = 0; i < N; i++)
            first[i] = next_random() % 1000, second[i] = next_random() % 1000;
        total += concordance();
    }
    report(&total, sizeof total);
}
