/* Applies Householder reflections to the columns of a matrix. */
#include "kernel.h"

enum { ROWS = 120, COLUMNS = 72 };
static float matrix[ROWS][COLUMNS], normal[ROWS];

void reflect(int first) {
    float length = 0;
    for (int i = first; i < ROWS; i++)
        length += normal[i] * normal[i];
    for (int j = 0; j < COLUMNS; j++) {
        float along = 0;
        for (int i = first; i < ROWS; i++)
            along += normal[i] * matrix[i][j];
        for (int i = first; i < ROWS; i++)
            matrix[i][j] -= 2 * along / length * normal[i];
    }
}

int main(int argc, char **argv) {
    for (int i = 0; i < ROWS * COLUMNS; i++)
        matrix[i / COLUMNS][i % COLUMNS] = next_fraction();
    for (int round = atoi(argv[1]); round--;) {
        for (int i = 0; i < ROWS; i++)
            normal[i] = next_fraction() + 0.1;
        reflect(round % 16);
    }
    report(matrix, sizeof matrix);
}
