/* Row reduction modulo a prime. */
#include "kernel.h"

enum { N = 80, PRIME = 251 };
static uint32_t matrix[N][N];

int eliminate(void) {
    int rank = 0;
    for (int column = 0; column < N; column++) {
        uint32_t pivot = matrix[rank][column];
        if (!pivot)
            continue;
        for (int row = rank + 1; row < N; row++) {
            uint32_t factor = PRIME - matrix[row][column];
            for (int j = column; j < N; j++)
                matrix[row][j] = (matrix[row][j] * pivot + matrix[rank][j] * factor) % PRIME;
        }
        rank++;
    }
    return rank;
}

int main(int argc, char **argv) {
    int ranks = 0;
    for (int round = atoi(argv[1]); round--;) {
        for (int i = 0; i < N * N; i++)
            matrix[i / N][i % N] = next_random() % PRIME;
        ranks += eliminate();
    }
    report(&ranks, sizeof ranks);
    report(matrix, sizeof matrix);
}
