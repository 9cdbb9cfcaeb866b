#include "driver.h"
#include "zlib.h"

int main(int argc, char **argv) {
    Bytef *text = (Bytef *)read_input(argv[2]), *packed = malloc(2 * input_size);
    uLongf size = 0;
    for (int round = atoi(argv[1]); round--;)
        size = 2 * input_size, compress(packed, &size, text, input_size);
    report(packed, size);
}
