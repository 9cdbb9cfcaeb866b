/* The wave equation on a grid, by finite differences. */
#include "kernel.h"

enum { SIDE = 130 };
static double height[SIDE][SIDE], speed[SIDE][SIDE];

void step(double damping) {
    for (int y = 1; y < SIDE - 1; y++)
        for (int x = 1; x < SIDE - 1; x++) {
            double around = height[y - 1][x] + height[y + 1][x] + height[y][x - 1] + height[y][x + 1];
            speed[y][x] = damping * (speed[y][x] + 0.2 * (around - 4 * height[y][x]));
        }
    for (int y = 1; y < SIDE - 1; y++)
        for (int x = 1; x < SIDE - 1; x++)
            height[y][x] += speed[y][x];
}

int main(int argc, char **argv) {
    skip_random(argc, argv);
    for (int time = 0; time < 5000; time++) {
        height[1 + next_random() % (SIDE - 2)][1 + next_random() % (SIDE - 2)] += 1;
        step(0.999);
    }
    report(height, sizeof height);
}
