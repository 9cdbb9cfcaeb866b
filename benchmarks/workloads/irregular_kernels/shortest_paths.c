/* Dijkstra's algorithm on a random graph, with a binary heap. */
#include "kernel.h"

enum { NODES = 8192, DEGREE = 6 };
static uint32_t target[NODES][DEGREE], length[NODES][DEGREE], distance[NODES];
static uint64_t heap[NODES * DEGREE + 2];
static int heap_size;

static void push(uint64_t item) {
    int at = ++heap_size;
    for (; at > 1 && heap[at / 2] > item; at /= 2)
        heap[at] = heap[at / 2];
    heap[at] = item;
}

static uint64_t pop(void) {
    uint64_t top = heap[1], item = heap[heap_size--];
    int at = 1;
    for (int child; (child = 2 * at) <= heap_size; at = child) {
        if (child < heap_size && heap[child + 1] < heap[child])
            child++;
        if (heap[child] >= item)
            break;
        heap[at] = heap[child];
    }
    heap[at] = item;
    return top;
}

static void search_from(uint32_t start) {
    memset(distance, 0xff, sizeof distance);
    distance[start] = 0;
    for (push(start); heap_size;) {
        uint64_t item = pop();
        uint32_t node = item, so_far = item >> 32;
        for (int edge = 0; so_far == distance[node] && edge < DEGREE; edge++) {
            uint32_t next = target[node][edge], total = so_far + length[node][edge];
            if (total < distance[next])
                push((uint64_t)(distance[next] = total) << 32 | next);
        }
    }
}

int main(int argc, char **argv) {
    skip_random(argc, argv);
    for (int node = 0; node < NODES; node++)
        for (int edge = 0; edge < DEGREE; edge++)
            target[node][edge] = next_random() % NODES, length[node][edge] = next_random() % 999;
    for (int search = 0; search < 80; search++)
        search_from(next_random() % NODES);
    report(distance, sizeof distance);
}
