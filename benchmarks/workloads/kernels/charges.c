/* Particles that repel each other. */
#include "kernel.h"

enum { COUNT = 1024 };
static float x[COUNT], y[COUNT], push_x[COUNT], push_y[COUNT];

static void repel_from(float from_x, float from_y) {
    for (int i = 0; i < COUNT; i++) {
        float dx = x[i] - from_x, dy = y[i] - from_y, force = 1e-6f / (dx * dx + dy * dy + 0.01f);
        push_x[i] += force * dx;
        push_y[i] += force * dy;
    }
}

int main(void) {
    for (int i = 0; i < COUNT; i++)
        x[i] = next_fraction(), y[i] = next_fraction();
    for (int time = 0; time < 240; time++) {
        for (int i = 0; i < COUNT; i++)
            repel_from(x[i], y[i]);
        for (int i = 0; i < COUNT; i++)
            x[i] += push_x[i], y[i] += push_y[i];
    }
    report(x, sizeof x);
}
