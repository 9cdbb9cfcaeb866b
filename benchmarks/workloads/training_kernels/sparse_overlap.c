/* Dot products of sparse vectors, by merging their sorted indices. */
#include "kernel.h"

enum { VECTORS = 300, LENGTH = 120 };
static int indices[VECTORS][LENGTH], weights[VECTORS][LENGTH], scores[VECTORS];

static int dot(int a, int b) {
    int i = 0, j = 0, sum = 0;
    while (i < LENGTH && j < LENGTH) {
        if (indices[a][i] < indices[b][j])
            i++;
        else if (indices[a][i] > indices[b][j])
            j++;
        else
            sum += weights[a][i++] * weights[b][j++];
    }
    return sum;
}

void score(int query) {
    for (int other = 0; other < VECTORS; other++)
        scores[other] ^= dot(query, other);
}

int main(int argc, char **argv) {
    for (int v = 0; v < VECTORS; v++)
        for (int i = 0, index = 0; i < LENGTH; i++)
            indices[v][i] = index += 1 + next_random() % 20, weights[v][i] = next_random() % 99;
    for (int round = atoi(argv[1]); round--;)
        score(round % VECTORS);
    report(scores, sizeof scores);
}
