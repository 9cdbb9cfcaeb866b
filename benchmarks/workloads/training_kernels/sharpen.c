/* A 5 by 5 integer filter over bytes, with clamping. */
#include "kernel.h"

enum { SIDE = 132 };
static uint8_t images[2][SIDE][SIDE];
static int16_t taps[5][5];

void filter(uint8_t out[SIDE][SIDE], uint8_t in[SIDE][SIDE]) {
    for (int y = 2; y < SIDE - 2; y++)
        for (int x = 2; x < SIDE - 2; x++) {
            int sum = 0;
            for (int i = 0; i < 5; i++)
                for (int j = 0; j < 5; j++)
                    sum += taps[i][j] * in[y + i - 2][x + j - 2];
            sum >>= 6;
            out[y][x] = sum < 0 ? 0 : sum > 255 ? 255 : sum;
        }
}

int main(int argc, char **argv) {
    for (int i = 0; i < 25; i++)
        taps[i / 5][i % 5] = i == 12 ? 110 : -(int)(next_random() % 5);
    for (int i = 0; i < SIDE * SIDE; i++)
        images[0][i / SIDE][i % SIDE] = next_random();
    for (int round = atoi(argv[1]); round--;) {
        images[0][round % SIDE][round * 7 % SIDE] += 9;
        filter(images[1], images[0]);
    }
    report(images, sizeof images);
}
