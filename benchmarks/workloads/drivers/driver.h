/* A driver is run as `program ROUNDS [FILE]`, and prints a checksum of its results. */
#include "kernel.h"

static size_t input_size;

static inline char *read_input(const char *name) {
    FILE *file = fopen(name, "rb");
    fseek(file, 0, SEEK_END);
    char *data = (char *)calloc((input_size = ftell(file)) + 1, 1);
    rewind(file);
    if (fread(data, 1, input_size, file) != input_size)
        abort();
    return data;
}

/* Gradients with a little noise, so that it compresses about as a photograph does. */
static inline unsigned char *picture(int side, int channels) {
    unsigned char *pixels = (unsigned char *)malloc(side * side * channels);
    for (int i = 0; i < side * side * channels; i++) {
        int x = i / channels % side, y = i / channels / side;
        pixels[i] = (x * (i % channels + 1) + y * y / side) / 2 + (next_random() >> 22);
    }
    return pixels;
}
