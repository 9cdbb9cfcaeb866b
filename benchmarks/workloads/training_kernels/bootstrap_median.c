/* Medians of resampled data, by selection. */
#include "kernel.h"

enum { N = 1001 };
static float data[N], sample[N];

float select_rank(int rank) {
    for (int low = 0, high = N - 1; low < high;) {
        float pivot = sample[high];
        int smaller = low;
        for (int i = low; i < high; i++)
            if (sample[i] < pivot) {
                float kept = sample[i];
                sample[i] = sample[smaller], sample[smaller++] = kept;
            }
        sample[high] = sample[smaller], sample[smaller] = pivot;
        if (smaller == rank)
            break;
        smaller < rank ? (low = smaller + 1) : (high = smaller - 1);
    }
    return sample[rank];
}

int main(int argc, char **argv) {
    double total = 0;
    for (int i = 0; i < N; i++)
        data[i] = next_fraction();
    for (int round = atoi(argv[1]); round--;) {
        for (int i = 0; i < N; i++)
            sample[i] = data[next_random() % N];
        total += select_rank(N / 2);
    }
    report(&total, sizeof total);
}
