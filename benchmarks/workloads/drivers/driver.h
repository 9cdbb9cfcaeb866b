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

/* Two triangle waves that drift in pitch and loudness, with a little noise. */
static inline short *sound(int length) {
    short *samples = (short *)malloc(length * sizeof *samples);
    for (int i = 0, phase = 0; i < length; i++) {
        phase = (phase + 40 + i / 300 % 50) % 8192;
        int wave = abs(phase - 4096) + abs(phase * 5 % 8192 - 4096) / 2 - 3072;
        samples[i] = wave * (1 + i / 1500 % 5) + (next_random() >> 16);
    }
    return samples;
}

/* The next word of a text that is read over and over, cut to 31 letters. */
static inline char *next_word(const char *text) {
    static char words[8][32];
    static size_t turn, at;
    char *word = words[turn++ % 8];
    size_t length = strcspn(text + at, " \n");
    snprintf(word, 32, "%.*s", (int)length, text + at);
    at = text[at + length] ? at + length + 1 : 0;
    return word;
}

/* `count` copies of `format` between `head` and `tail`, with words for up to four %s. */
static inline char *document(const char *text, const char *head, const char *format, int count,
                             const char *tail) {
    char *start = (char *)malloc(strlen(head) + count * (strlen(format) + 128) + strlen(tail) + 1);
    char *end = start + sprintf(start, "%s", head);
    while (count--) {
        char *a = next_word(text), *b = next_word(text), *c = next_word(text);
        end += sprintf(end, format, a, b, c, next_word(text));
    }
    strcpy(end, tail);
    return start;
}
