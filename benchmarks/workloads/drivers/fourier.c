#include "driver.h"
#include "kiss_fft.h"

int main(int argc, char **argv) {
    static kiss_fft_cpx signal[960], spectrum[960];
    kiss_fft_cfg plan = kiss_fft_alloc(960, 0, NULL, NULL);
    for (int round = atoi(argv[1]); round--;) {
        signal[next_random() % 960].r = next_fraction();
        kiss_fft(plan, signal, spectrum);
    }
    report(spectrum, sizeof spectrum);
}
