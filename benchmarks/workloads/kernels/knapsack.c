/* The 0/1 knapsack problem, by dynamic programming. */
#include "kernel.h"

enum { CAPACITY = 4000 };
static int32_t tables[2][CAPACITY];

void add_item(const int32_t *restrict without, int32_t *restrict with, int weight, int value) {
    memcpy(with, without, weight * sizeof *with);
    for (int room = weight; room < CAPACITY; room++) {
        int32_t taken = without[room - weight] + value;
        with[room] = taken > without[room] ? taken : without[room];
    }
}

int main(void) {
    for (int item = 0; item < 160000; item++) {
        int weight = 1 + next_random() % 200;
        add_item(tables[item % 2], tables[!(item % 2)], weight, next_random() % 1000);
    }
    report(tables, sizeof tables);
}
