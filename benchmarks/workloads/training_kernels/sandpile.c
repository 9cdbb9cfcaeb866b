/* Grains that topple onto their neighbours. */
#include "kernel.h"

enum { SIDE = 100 };
static uint16_t grains[2][SIDE][SIDE];

int topple(uint16_t out[SIDE][SIDE], uint16_t in[SIDE][SIDE]) {
    int toppled = 0;
    for (int y = 1; y < SIDE - 1; y++)
        for (int x = 1; x < SIDE - 1; x++) {
            toppled += in[y][x] > 3;
            out[y][x] = in[y][x] % 4 + in[y - 1][x] / 4 + in[y + 1][x] / 4 + in[y][x - 1] / 4 +
                        in[y][x + 1] / 4;
        }
    return toppled;
}

int main(int argc, char **argv) {
    long toppled = 0;
    for (int t = atoi(argv[1]); t--;) {
        grains[~t & 1][1 + next_random() % (SIDE - 2)][1 + next_random() % (SIDE - 2)] += 60;
        toppled += topple(grains[t & 1], grains[~t & 1]);
    }
    report(&toppled, sizeof toppled);
}
