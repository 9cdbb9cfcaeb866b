/* Seeded data, and a checksum over the exact bytes of a result. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline uint32_t next_random(void) {
    static uint32_t state = 12345;
    return (state = state * 1664525u + 1013904223u) >> 8;
}

static inline double next_fraction(void) { return next_random() / 16777216.0; }

/* An argument gives other data. */
static inline void skip_random(int argc, char **argv) {
    for (int left = argc > 1 ? atoi(argv[1]) : 0; left > 0; left--)
        next_random();
}

static inline void report(const void *data, size_t size) {
    uint64_t sum = 0;
    for (size_t i = 0; i < size; i++)
        sum = sum * 131 + ((const unsigned char *)data)[i];
    printf("%016llx\n", (unsigned long long)sum);
}
