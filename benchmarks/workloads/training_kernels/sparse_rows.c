/* Power iteration on a matrix in compressed rows. */
#include "kernel.h"

enum { N = 2000, MOST = 24 };
static int starts[N + 1], columns[N * MOST];
static double values[N * MOST], vectors[2][N];

void multiply(double *out, const double *in) {
    for (int row = 0; row < N; row++) {
        double sum = 0;
        for (int k = starts[row]; k < starts[row + 1]; k++)
            sum += values[k] * in[columns[k]];
        out[row] = sum + 0.01;
    }
}

int main(int argc, char **argv) {
    for (int row = 0; row < N; row++) {
        starts[row + 1] = starts[row] + 4 + next_random() % (MOST - 4);
        for (int k = starts[row]; k < starts[row + 1]; k++)
            columns[k] = next_random() % N, values[k] = next_fraction() / MOST;
    }
    for (int round = atoi(argv[1]); round--;)
        multiply(vectors[round & 1], vectors[~round & 1]);
    report(vectors, sizeof vectors);
}
