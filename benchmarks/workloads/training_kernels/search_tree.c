/* The cheapest binary search tree for given key frequencies. */
#include "kernel.h"

enum { KEYS = 110 };
static int sums[KEYS + 1], cost[KEYS + 1][KEYS + 1];

int cheapest(void) {
    for (int span = 1; span <= KEYS; span++)
        for (int low = 0; low + span <= KEYS; low++) {
            int high = low + span, best = 1 << 30;
            for (int root = low; root < high; root++) {
                int both = cost[low][root] + cost[root + 1][high];
                best = both < best ? both : best;
            }
            cost[low][high] = best + sums[high] - sums[low];
        }
    return cost[0][KEYS];
}

int main(int argc, char **argv) {
    unsigned total = 0;
    for (int round = atoi(argv[1]); round--;) {
        for (int key = 0; key < KEYS; key++)
            sums[key + 1] = sums[key] + next_random() % 100;
        total += cheapest();
    }
    report(&total, sizeof total);
}
