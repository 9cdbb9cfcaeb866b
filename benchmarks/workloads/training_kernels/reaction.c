/* Two chemicals that react and spread on a grid. */
#include "kernel.h"

enum { SIDE = 66 };
typedef float Grid[SIDE][SIDE];
static Grid food[2], cells[2];

static float spread(Grid g, int y, int x) {
    return g[y - 1][x] + g[y + 1][x] + g[y][x - 1] + g[y][x + 1] - 4 * g[y][x];
}

void step(Grid next_food, Grid next_cells, Grid u, Grid v) {
    for (int y = 1; y < SIDE - 1; y++)
        for (int x = 1; x < SIDE - 1; x++) {
            float eaten = u[y][x] * v[y][x] * v[y][x];
            next_food[y][x] = u[y][x] + 0.16f * spread(u, y, x) - eaten + 0.03f * (1 - u[y][x]);
            next_cells[y][x] = 0.91f * v[y][x] + 0.08f * spread(v, y, x) + eaten + 0.001f;
        }
}

int main(int argc, char **argv) {
    for (int i = 0; i < 2 * SIDE * SIDE; i++)
        food[i & 1][i / 2 / SIDE][i / 2 % SIDE] = next_fraction();
    for (int t = atoi(argv[1]); t--;)
        step(food[t & 1], cells[t & 1], food[~t & 1], cells[~t & 1]);
    report(cells, sizeof cells);
}
