#include "driver.h"
#include "lzf.h"

int main(int argc, char **argv) {
    char *text = read_input(argv[2]), *packed = malloc(2 * input_size);
    unsigned size = 0;
    for (int round = atoi(argv[1]); round--;) {
        size = lzf_compress(text, input_size, packed, 2 * input_size);
        lzf_decompress(packed, size, text, input_size);
    }
    report(packed, size);
    report(text, input_size);
}
