#include "hot.h"
static unsigned char from[4096], to[4096];
static void mix(unsigned char *out, const unsigned char *in, int size, int round) {
    for (int i = 0; i < size; i++)
        out[i] = (unsigned char)(out[i] + (in[i] ^ round) + i);
}
unsigned work(int rounds, int size) {
    unsigned sum = 0;
    for (int round = 0; round < rounds; round++) {
        mix(to, from, size, round);
        sum = sum * 31 + to[round % size];
    }
    return sum;
}
