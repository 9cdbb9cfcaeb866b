/* A banded matrix, stored by diagonals, times a vector. */
#include "kernel.h"

enum { N = 1500, BANDS = 7, MARGIN = 40 };
static const int offsets[BANDS] = {-40, -7, -1, 0, 1, 7, 40};
static float bands[BANDS][N], vectors[2][N + 2 * MARGIN];

void multiply(float *out, const float *in, int size) {
    for (int i = 0; i < size; i++)
        out[i] = 0.01f;
    for (int band = 0; band < BANDS; band++)
        for (int i = 0; i < size; i++)
            out[i] += bands[band][i] * in[i + offsets[band]];
}

int main(int argc, char **argv) {
    for (int i = 0; i < BANDS * N; i++)
        bands[i / N][i % N] = next_fraction() / BANDS;
    for (int round = atoi(argv[1]); round--;)
        multiply(vectors[round & 1] + MARGIN, vectors[~round & 1] + MARGIN, N - argc);
    report(vectors, sizeof vectors);
}
