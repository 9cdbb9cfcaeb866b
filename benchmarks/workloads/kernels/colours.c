/* Colour conversion and blending of image planes. */
#include "kernel.h"

enum { PIXELS = 1 << 16 };
static uint8_t red[PIXELS], green[PIXELS], blue[PIXELS], grey[PIXELS];

static void to_grey(void) {
    for (int i = 0; i < PIXELS; i++)
        grey[i] = (19595 * red[i] + 38470 * green[i] + 7471 * blue[i]) >> 16;
}

static void blend(uint8_t *plane, unsigned opacity) {
    for (int i = 0; i < PIXELS; i++)
        plane[i] = (plane[i] * opacity + (grey[i] ^ i % 256) * (255 - opacity)) / 255;
}

int main(int argc, char **argv) {
    skip_random(argc, argv);
    for (int i = 0; i < PIXELS; i++)
        red[i] = next_random(), green[i] = next_random(), blue[i] = next_random();
    for (int frame = 0; frame < 900; frame++) {
        to_grey();
        blend(frame % 2 ? red : blue, 128 + next_random() % 128);
    }
    report(grey, sizeof grey);
}
