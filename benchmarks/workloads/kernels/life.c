/* Conway's Game of Life. */
#include "kernel.h"

enum { SIDE = 258 };
static uint8_t boards[2][SIDE][SIDE];

static void generation(uint8_t (*restrict now)[SIDE], uint8_t (*restrict next)[SIDE]) {
    for (int y = 1; y < SIDE - 1; y++)
        for (int x = 1; x < SIDE - 1; x++) {
            uint8_t around = now[y - 1][x - 1] + now[y - 1][x] + now[y - 1][x + 1] + now[y][x - 1] +
                             now[y][x + 1] + now[y + 1][x - 1] + now[y + 1][x] + now[y + 1][x + 1];
            next[y][x] = (around | now[y][x]) == 3;
        }
}

int main(int argc, char **argv) {
    skip_random(argc, argv);
    for (int y = 1; y < SIDE - 1; y++)
        for (int x = 1; x < SIDE - 1; x++)
            boards[0][y][x] = next_random() % 3 == 0;
    for (int time = 0; time < 9000; time++)
        generation(boards[time % 2], boards[!(time % 2)]);
    report(boards, sizeof boards);
}
