/* Running means, spreads and extremes of many sensors. */
#include "kernel.h"

enum { SENSORS = 200, READINGS = 16 };
static struct { double mean, squares, low, high; } sensors[SENSORS];
static double readings[READINGS][SENSORS];

void observe(const double *reading, int count) {
    for (int s = 0; s < SENSORS; s++) {
        double before = reading[s] - sensors[s].mean;
        sensors[s].mean += before / count;
        sensors[s].squares += before * (reading[s] - sensors[s].mean);
        sensors[s].low = reading[s] < sensors[s].low ? reading[s] : sensors[s].low;
        sensors[s].high = reading[s] > sensors[s].high ? reading[s] : sensors[s].high;
    }
}

int main(int argc, char **argv) {
    for (int i = 0; i < READINGS * SENSORS; i++)
        readings[i / SENSORS][i % SENSORS] = next_fraction() - 0.5;
    for (int count = 1, rounds = atoi(argv[1]); count <= rounds; count++)
        observe(readings[next_random() % READINGS], count);
    report(sensors, sizeof sensors);
}
