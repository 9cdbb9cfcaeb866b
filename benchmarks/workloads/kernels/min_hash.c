/* MinHash signatures of documents. */
#include "kernel.h"

enum { HASHES = 256 };
static uint32_t seeds[HASHES], signature[HASHES];

static inline uint32_t scramble(uint32_t value) {
    value = (value ^ value >> 15) * 0x2c1b3c6du;
    value = (value ^ value >> 12) * 0x297a2d39u;
    return value ^ value >> 15;
}

static void add_word(uint32_t word) {
    for (int i = 0; i < HASHES; i++) {
        uint32_t hash = scramble(word ^ seeds[i]);
        signature[i] = hash < signature[i] ? hash : signature[i];
    }
}

int main(void) {
    for (int i = 0; i < HASHES; i++)
        seeds[i] = next_random();
    for (int document = 0; document < 100; document++) {
        memset(signature, 0xff, sizeof signature);
        for (int word = 0; word < 3000; word++)
            add_word(next_random());
        report(signature, sizeof signature);
    }
}
