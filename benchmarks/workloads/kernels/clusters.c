/* The assignment step of k-means. */
#include "kernel.h"

enum { POINTS = 2048, CENTRES = 32, DIMENSIONS = 4 };
static float points[DIMENSIONS][POINTS], nearest[POINTS];
static int32_t owner[POINTS];

static void offer(int centre, const float *at) {
    for (int i = 0; i < POINTS; i++) {
        float distance = 0;
        for (int d = 0; d < DIMENSIONS; d++)
            distance += (points[d][i] - at[d]) * (points[d][i] - at[d]);
        int32_t closer = -(distance < nearest[i]);
        owner[i] = (owner[i] & ~closer) | (centre & closer);
        nearest[i] = distance < nearest[i] ? distance : nearest[i];
    }
}

int main(void) {
    for (int i = 0; i < DIMENSIONS * POINTS; i++)
        points[i / POINTS][i % POINTS] = next_fraction();
    for (int attempt = 0; attempt < 3000; attempt++) {
        for (int i = 0; i < POINTS; i++)
            nearest[i] = 9;
        for (int centre = 0; centre < CENTRES; centre++) {
            float at[DIMENSIONS];
            for (int d = 0; d < DIMENSIONS; d++)
                at[d] = next_fraction();
            offer(centre, at);
        }
    }
    report(owner, sizeof owner);
    report(nearest, sizeof nearest);
}
