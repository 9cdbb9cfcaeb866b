/* Bodies under gravity. Exact sums and square roots keep the loop from being vectorised. */
#include <math.h>

#include "kernel.h"

enum { BODIES = 96 };
static struct body {
    double at[3], speed[3], mass;
} bodies[BODIES];

static void attract(struct body *one, struct body *other) {
    double apart[3], squared = 0.01;
    for (int axis = 0; axis < 3; axis++) {
        apart[axis] = other->at[axis] - one->at[axis];
        squared += apart[axis] * apart[axis];
    }
    double pull = 1e-4 / (squared * sqrt(squared));
    for (int axis = 0; axis < 3; axis++) {
        one->speed[axis] += apart[axis] * other->mass * pull;
        other->speed[axis] -= apart[axis] * one->mass * pull;
    }
}

int main(int argc, char **argv) {
    skip_random(argc, argv);
    for (int i = 0; i < BODIES; i++)
        bodies[i] = (struct body){{next_fraction(), next_fraction(), next_fraction()}, {0}, 1 + i % 3};
    for (int time = 0; time < 4000; time++) {
        for (int i = 0; i < BODIES; i++)
            for (int j = i + 1; j < BODIES; j++)
                attract(&bodies[i], &bodies[j]);
        for (int i = 0; i < BODIES; i++)
            for (int axis = 0; axis < 3; axis++)
                bodies[i].at[axis] += 0.01 * bodies[i].speed[axis];
    }
    report(bodies, sizeof bodies);
}
