#include "blake2.h"
#include "driver.h"

int main(int argc, char **argv) {
    uint8_t *text = (uint8_t *)read_input(argv[2]), hash[32];
    for (int round = atoi(argv[1]); round--; text[0] = hash[0])
        blake2s(hash, text, NULL, sizeof hash, input_size, 0);
    report(hash, sizeof hash);
}
