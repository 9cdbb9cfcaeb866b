#include "driver.h"
#include "bcg729/decoder.h"
#include "bcg729/encoder.h"

int main(int argc, char **argv) {
    enum { FRAME = 80, FRAMES = 200 };
    short *wave = sound(FRAME * FRAMES), frame[FRAME];
    bcg729EncoderChannelContextStruct *encoder = initBcg729EncoderChannel(0);
    bcg729DecoderChannelContextStruct *decoder = initBcg729DecoderChannel();
    for (int round = atoi(argv[1]); round--;) {
        uint8_t packed[10], size;
        bcg729Encoder(encoder, wave + round % FRAMES * FRAME, packed, &size);
        bcg729Decoder(decoder, packed, size, 0, 0, 0, frame);
    }
    report(frame, sizeof frame);
}
