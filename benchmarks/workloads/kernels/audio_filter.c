/* A finite impulse response filter in fixed point. */
#include "kernel.h"

enum { SAMPLES = 8192, TAPS = 128 };
static int32_t signal[SAMPLES + TAPS], taps[TAPS], filtered[SAMPLES];

static int32_t convolve(const int32_t *window) {
    int32_t sum = 0;
    for (int tap = 0; tap < TAPS; tap++)
        sum += window[tap] * taps[tap];
    return sum >> 12;
}

int main(int argc, char **argv) {
    skip_random(argc, argv);
    for (int tap = 0; tap < TAPS; tap++)
        taps[tap] = (int32_t)(next_random() % 128) - 64;
    for (int block = 0; block < 400; block++) {
        for (int i = 0; i < SAMPLES + TAPS; i += 16)
            signal[i] = filtered[i % SAMPLES] + (int32_t)(next_random() % 4096) - 2048;
        for (int i = 0; i < SAMPLES; i++)
            filtered[i] = convolve(signal + i);
    }
    report(filtered, sizeof filtered);
}
