/* The likeliest states of a hidden Markov model, with back pointers. */
#include "kernel.h"

enum { STATES = 32, STEPS = 200 };
static float move[STATES][STATES], emit[8][STATES], score[STEPS][STATES];
static uint8_t seen[STEPS], came_from[STEPS][STATES];

void decode(void) {
    for (int t = 1; t < STEPS; t++)
        for (int to = 0; to < STATES; to++) {
            float best = -1e30f;
            int source = 0;
            for (int from = 0; from < STATES; from++)
                if (score[t - 1][from] + move[to][from] > best)
                    best = score[t - 1][from] + move[to][from], source = from;
            score[t][to] = best + emit[seen[t]][to];
            came_from[t][to] = source;
        }
}

int main(int argc, char **argv) {
    for (int i = 0; i < STATES * STATES; i++)
        move[i / STATES][i % STATES] = -next_fraction(), emit[i % 8][i / STATES] = -next_fraction();
    for (int round = atoi(argv[1]); round--;) {
        for (int t = 0; t < STEPS; t++)
            seen[t] = next_random() >> 21;
        decode();
    }
    report(came_from, sizeof came_from);
}
