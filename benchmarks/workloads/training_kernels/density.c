/* A kernel density estimate, with a polynomial window. */
#include "kernel.h"

enum { POINTS = 64, GRID = 512 };
static float points[POINTS], density[GRID];

static float window(float u) {
    float inside = 1 - u * u;
    return inside > 0 ? inside * inside * inside : 0;
}

void estimate(float bandwidth) {
    for (int p = 0; p < POINTS; p++)
        for (int g = 0; g < GRID; g++)
            density[g] += window(((float)g / GRID - points[p]) / bandwidth);
}

int main(int argc, char **argv) {
    for (int round = atoi(argv[1]); round--;) {
        for (int p = 0; p < POINTS; p++)
            points[p] = next_fraction();
        estimate(0.1f * argc);
    }
    report(density, sizeof density);
}
