#include "driver.h"
#include "lc3.h"

int main(int argc, char **argv) {
    enum { MICROSECONDS = 10000, RATE = 48000, FRAME = 480, FRAMES = 50 };
    short *wave = sound(FRAME * FRAMES), frame[FRAME];
    unsigned char packed[100];
    lc3_encoder_t encoder =
        lc3_setup_encoder(MICROSECONDS, RATE, 0, malloc(lc3_encoder_size(MICROSECONDS, RATE)));
    lc3_decoder_t decoder =
        lc3_setup_decoder(MICROSECONDS, RATE, 0, malloc(lc3_decoder_size(MICROSECONDS, RATE)));
    for (int round = atoi(argv[1]); round--;) {
        short *next = wave + round % FRAMES * FRAME;
        lc3_encode(encoder, LC3_PCM_FORMAT_S16, next, 1, sizeof packed, packed);
        lc3_decode(decoder, packed, sizeof packed, LC3_PCM_FORMAT_S16, frame, 1);
    }
    report(frame, sizeof frame);
}
