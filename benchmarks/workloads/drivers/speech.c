#include "driver.h"
#include "speex/speex.h"

int main(int argc, char **argv) {
    enum { FRAME = 320, FRAMES = 50 };
    short *wave = sound(FRAME * FRAMES), frame[FRAME];
    void *encoder = speex_encoder_init(&speex_wb_mode);
    void *decoder = speex_decoder_init(&speex_wb_mode);
    SpeexBits bits;
    speex_bits_init(&bits);
    for (int round = atoi(argv[1]); round--;) {
        memcpy(frame, wave + round % FRAMES * FRAME, sizeof frame);
        speex_bits_reset(&bits), speex_encode_int(encoder, frame, &bits);
        speex_bits_rewind(&bits), speex_decode_int(decoder, &bits, frame);
    }
    report(frame, sizeof frame);
}
