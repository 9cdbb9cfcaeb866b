/* Red and black relaxation of a potential in a box. */
#include "kernel.h"

enum { SIDE = 26 };
static double field[SIDE][SIDE][SIDE], charge[SIDE][SIDE][SIDE];

void relax(int colour) {
    for (int z = 1; z < SIDE - 1; z++)
        for (int y = 1; y < SIDE - 1; y++)
            for (int x = 1 + (z + y + colour) % 2; x < SIDE - 1; x += 2)
                field[z][y][x] = (field[z - 1][y][x] + field[z + 1][y][x] + field[z][y - 1][x] +
                                  field[z][y + 1][x] + field[z][y][x - 1] + field[z][y][x + 1] +
                                  charge[z][y][x]) / 6;
}

int main(int argc, char **argv) {
    for (int i = 0; i < SIDE * SIDE * SIDE; i++)
        charge[i / SIDE / SIDE][i / SIDE % SIDE][i % SIDE] = next_fraction();
    for (int round = atoi(argv[1]); round--;)
        relax(round & 1);
    report(field, sizeof field);
}
