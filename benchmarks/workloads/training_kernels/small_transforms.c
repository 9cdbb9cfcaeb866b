/* Chains of 4 by 4 transforms, as in a scene graph. */
#include "kernel.h"

enum { NODES = 512 };
typedef struct { float at[4][4]; } Transform;
static Transform local[NODES], world[NODES];

static void compose(Transform *out, const Transform *a, const Transform *b) {
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) {
            float sum = 0;
            for (int k = 0; k < 4; k++)
                sum += a->at[i][k] * b->at[k][j];
            out->at[i][j] = sum;
        }
}

void propagate(void) {
    world[0] = local[0];
    for (int node = 1; node < NODES; node++)
        compose(&world[node], &world[(node - 1) / 3], &local[node]);
}

int main(int argc, char **argv) {
    for (int i = 0; i < NODES * 16; i++)
        local[i / 16].at[i / 4 % 4][i % 4] = next_fraction() / 2;
    for (int round = atoi(argv[1]); round--;) {
        local[0].at[0][0] = next_fraction();
        propagate();
    }
    report(world, sizeof world);
}
