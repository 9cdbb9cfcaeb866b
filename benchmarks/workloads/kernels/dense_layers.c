/* A small neural network's forward pass. */
#include "kernel.h"

enum { BATCH = 64, WIDTH = 192 };
static float weights[WIDTH][WIDTH], in[BATCH][WIDTH], out[BATCH][WIDTH];

static void layer(void) {
    for (int row = 0; row < BATCH; row++) {
        memset(out[row], 0, sizeof out[row]);
        for (int k = 0; k < WIDTH; k++)
            for (int j = 0; j < WIDTH; j++)
                out[row][j] += in[row][k] * weights[k][j];
    }
    for (int row = 0; row < BATCH; row++)
        for (int j = 0; j < WIDTH; j++)
            in[row][j] = out[row][j] / (1 + out[row][j] * out[row][j]) + 0.1f;
}

int main(void) {
    for (int k = 0; k < WIDTH; k++)
        for (int j = 0; j < WIDTH; j++)
            weights[k][j] = next_fraction() - 0.5, in[k % BATCH][j] = next_fraction();
    for (int pass = 0; pass < 500; pass++)
        layer();
    report(in, sizeof in);
}
