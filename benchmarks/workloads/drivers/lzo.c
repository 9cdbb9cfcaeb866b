#include "driver.h"
#include "minilzo.h"

int main(int argc, char **argv) {
    unsigned char *text = (unsigned char *)read_input(argv[2]), *packed = malloc(2 * input_size);
    void *table = malloc(LZO1X_1_MEM_COMPRESS);
    lzo_uint packed_size = 0, size = input_size;
    for (int round = atoi(argv[1]); round--;) {
        lzo1x_1_compress(text, input_size, packed, &packed_size, table);
        lzo1x_decompress_safe(packed, packed_size, text, &size, NULL);
    }
    report(packed, packed_size);
    report(text, size);
}
