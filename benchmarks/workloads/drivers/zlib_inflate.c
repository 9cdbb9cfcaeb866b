#include "driver.h"
#include "zlib.h"

int main(int argc, char **argv) {
    Bytef *text = (Bytef *)read_input(argv[2]), *packed = malloc(2 * input_size);
    uLongf packed_size = 2 * input_size, size = input_size;
    compress2(packed, &packed_size, text, input_size, 1);
    memset(text, 0, input_size);
    for (int round = atoi(argv[1]); round--;)
        uncompress(text, &size, packed, packed_size);
    report(text, size);
}
