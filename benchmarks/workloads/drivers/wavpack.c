#include "driver.h"
#include "wavpack.h"

enum { LENGTH = 20000 };
static uint64_t sum;

static int written(void *file, void *block, int32_t size) {
    sum = sum * 31 + size + ((unsigned char *)block)[size / 2];
    return 1;
}

int main(int argc, char **argv) {
    static int32_t samples[2 * LENGTH];
    short *wave = sound(2 * LENGTH);
    for (int i = 0; i < 2 * LENGTH; i++)
        samples[i] = wave[i / 2 + i % 2 * 37];
    int modes[] = {CONFIG_HIGH_FLAG, CONFIG_HYBRID_FLAG, CONFIG_EXTRA_MODE | CONFIG_FAST_FLAG};
    for (int round = 6 * atoi(argv[1]); round--;) {
        WavpackConfig config = {.bytes_per_sample = 2, .bits_per_sample = 16, .sample_rate = 44100,
                                .num_channels = 1 + round % 2, .flags = modes[round % 3],
                                .bitrate = 4, .xmode = 1};
        WavpackContext *packer = WavpackOpenFileOutput(written, &sum, NULL);
        if (!WavpackSetConfiguration(packer, &config, LENGTH) || !WavpackPackInit(packer))
            return 1;
        WavpackPackSamples(packer, samples, LENGTH), WavpackFlushSamples(packer);
        WavpackCloseFile(packer);
    }
    report(&sum, sizeof sum);
}
