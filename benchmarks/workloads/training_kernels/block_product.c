/* A product of square matrices, tile by tile. */
#include "kernel.h"

enum { N = 96, TILE = 32 };
static double left[N][N], right[N][N], product[N][N];

void multiply(int size) {
    for (int row = 0; row < size; row += TILE)
        for (int inner = 0; inner < size; inner += TILE)
            for (int i = row; i < row + TILE; i++)
                for (int k = inner; k < inner + TILE; k++)
                    for (int j = 0; j < size; j++)
                        product[i][j] += left[i][k] * right[k][j];
}

int main(int argc, char **argv) {
    for (int i = 0; i < N * N; i++)
        left[i / N][i % N] = next_fraction(), right[i / N][i % N] = next_fraction();
    for (int round = atoi(argv[1]); round--;)
        multiply(N - 2 + argc);
    report(product, sizeof product);
}
