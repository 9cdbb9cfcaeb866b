/* The cheapest path from the top of a picture to its bottom. */
#include "kernel.h"

enum { HEIGHT = 100, WIDTH = 258 };
static int energy[HEIGHT][WIDTH], cost[HEIGHT][WIDTH];

static int least(int a, int b) { return a < b ? a : b; }

void accumulate(int width) {
    for (int y = 1; y < HEIGHT; y++)
        for (int x = 1; x < width - 1; x++)
            cost[y][x] =
                energy[y][x] + least(cost[y - 1][x], least(cost[y - 1][x - 1], cost[y - 1][x + 1]));
}

int main(int argc, char **argv) {
    for (int i = 0; i < HEIGHT * WIDTH; i++)
        energy[i / WIDTH][i % WIDTH] = next_random() % 256;
    for (int round = atoi(argv[1]); round--;) {
        energy[next_random() % HEIGHT][next_random() % WIDTH] = 0;
        accumulate(WIDTH - argc);
    }
    report(cost, sizeof cost);
}
