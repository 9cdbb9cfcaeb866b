/* Breadth-first search over adjacency lists. */
#include "kernel.h"

enum { NODES = 8000, DEGREE = 5 };
static int edges[NODES][DEGREE], level[NODES], queue[NODES], totals[NODES];

void explore(int start) {
    for (int node = 0; node < NODES; node++)
        level[node] = -1;
    int head = 0, tail = 0;
    level[queue[tail++] = start] = 0;
    while (head < tail) {
        int node = queue[head++];
        totals[node] += level[node];
        for (int e = 0; e < DEGREE; e++)
            if (level[edges[node][e]] < 0)
                level[queue[tail++] = edges[node][e]] = level[node] + 1;
    }
}

int main(int argc, char **argv) {
    for (int i = 0; i < NODES * DEGREE; i++)
        edges[i / DEGREE][i % DEGREE] = next_random() % NODES;
    for (int round = atoi(argv[1]); round--;)
        explore(next_random() % NODES);
    report(totals, sizeof totals);
}
