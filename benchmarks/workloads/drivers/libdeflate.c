#include "driver.h"
#include "libdeflate.h"

int main(int argc, char **argv) {
    char *text = read_input(argv[2]), *packed = malloc(2 * input_size);
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(6);
    size_t size = 0;
    for (int round = atoi(argv[1]); round--;)
        size = libdeflate_deflate_compress(compressor, text, input_size, packed, 2 * input_size);
    report(packed, size);
}
