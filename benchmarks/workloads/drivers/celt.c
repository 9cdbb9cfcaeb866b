#include "driver.h"
#include "opus_custom.h"

int main(int argc, char **argv) {
    enum { FRAME = 480, FRAMES = 50 };
    short *wave = sound(FRAME * FRAMES), frame[FRAME];
    unsigned char packed[80];
    OpusCustomMode *mode = opus_custom_mode_create(48000, FRAME, NULL);
    OpusCustomEncoder *encoder = opus_custom_encoder_create(mode, 1, NULL);
    OpusCustomDecoder *decoder = opus_custom_decoder_create(mode, 1, NULL);
    for (int round = atoi(argv[1]); round--;) {
        short *next = wave + round % FRAMES * FRAME;
        int size = opus_custom_encode(encoder, next, FRAME, packed, sizeof packed);
        if (opus_custom_decode(decoder, packed, size, frame, FRAME) != FRAME)
            return 1;
    }
    report(frame, sizeof frame);
}
