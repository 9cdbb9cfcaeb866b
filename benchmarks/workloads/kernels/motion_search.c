/* Block matching between two video frames. */
#include "kernel.h"

enum { SIDE = 512, BLOCK = 64, RANGE = 28 };
static uint8_t before[SIDE][SIDE], after[SIDE][SIDE];

static int difference(int y, int x, int dy, int dx) {
    int sum = 0;
    for (int row = 0; row < BLOCK; row++)
        for (int column = 0; column < BLOCK; column++)
            sum += abs(after[y + row][x + column] - before[y + dy + row][x + dx + column]);
    return sum;
}

int main(void) {
    for (int i = 0; i < SIDE * SIDE; i++)
        before[i / SIDE][i % SIDE] = next_random(), after[i / SIDE][i % SIDE] = next_random();
    for (int y = RANGE; y + BLOCK + RANGE <= SIDE; y += BLOCK / 2)
        for (int x = RANGE; x + BLOCK + RANGE <= SIDE; x += BLOCK / 2) {
            int best = INT32_MAX;
            for (int dy = -RANGE; dy < RANGE; dy++)
                for (int dx = -RANGE; dx < RANGE; dx++) {
                    int cost = difference(y, x, dy, dx);
                    best = cost < best ? cost : best;
                }
            printf("%d\n", best);
        }
}
