#include "FLAC/stream_encoder.h"
#include "driver.h"

enum { LENGTH = 40000 };
static uint64_t sum;

static FLAC__StreamEncoderWriteStatus written(const FLAC__StreamEncoder *encoder,
                                              const FLAC__byte *bytes, size_t size,
                                              uint32_t samples, uint32_t frame, void *data) {
    sum = sum * 31 + size + bytes[size / 2];
    return FLAC__STREAM_ENCODER_WRITE_STATUS_OK;
}

/* Verifying decodes all that is encoded. */
int main(int argc, char **argv) {
    static int32_t samples[2 * LENGTH];
    short *wave = sound(2 * LENGTH);
    for (int i = 0; i < 2 * LENGTH; i++)
        samples[i] = wave[i / 2 + i % 2 * 37];
    FLAC__StreamEncoder *encoder = FLAC__stream_encoder_new();
    for (int round = atoi(argv[1]); round--;) {
        FLAC__stream_encoder_set_verify(encoder, 1);
        FLAC__stream_encoder_init_stream(encoder, written, NULL, NULL, NULL, NULL);
        if (!FLAC__stream_encoder_process_interleaved(encoder, samples, LENGTH))
            return 1;
        FLAC__stream_encoder_finish(encoder);
    }
    report(&sum, sizeof sum);
}
