#include "driver.h"
#include "speex_resampler.h"

int main(int argc, char **argv) {
    static spx_int16_t in[4410], out[4900];
    SpeexResamplerState *resampler = speex_resampler_init(1, 44100, 48000, 5, NULL);
    for (int i = 0; i < 4410; i++)
        in[i] = next_random() % 20000 - 10000;
    for (int round = atoi(argv[1]); round--;) {
        spx_uint32_t taken = 4410, given = 4900;
        speex_resampler_process_int(resampler, 0, in, &taken, out, &given);
    }
    report(out, sizeof out);
}
