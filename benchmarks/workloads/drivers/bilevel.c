#include "driver.h"
#include "jbig.h"

enum { SIDE = 256, PLANES = 4 };
static unsigned char packed[SIDE * SIDE], bits[PLANES][SIDE * SIDE / 8];
static size_t size;

static void written(unsigned char *bytes, size_t length, void *file) {
    memcpy(packed + size, bytes, length), size += length;
}

int main(int argc, char **argv) {
    unsigned char *pixels = picture(SIDE, 1), *planes[] = {bits[0], bits[1], bits[2], bits[3]};
    for (int round = atoi(argv[1]); round--;) {
        struct jbg_enc_state encoder;
        struct jbg_dec_state decoder;
        jbg_split_planes(SIDE, SIDE, 8, PLANES, pixels, planes, 1);
        jbg_enc_init(&encoder, SIDE, SIDE, PLANES, planes, written, NULL);
        size = 0, jbg_enc_layers(&encoder, 2), jbg_enc_out(&encoder), jbg_enc_free(&encoder);
        jbg_dec_init(&decoder);
        if (jbg_dec_in(&decoder, packed, size, NULL) != JBG_EOK)
            return 1;
        jbg_dec_free(&decoder);
    }
    report(packed, size);
}
