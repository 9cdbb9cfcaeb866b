#include "driver.h"
#include "zopfli.h"

int main(int argc, char **argv) {
    unsigned char *text = (unsigned char *)read_input(argv[2]), *packed = NULL;
    size_t size = 0;
    ZopfliOptions options;
    ZopfliInitOptions(&options);
    options.numiterations = atoi(argv[1]);
    ZopfliCompress(&options, ZOPFLI_FORMAT_DEFLATE, text, 12000, &packed, &size);
    report(packed, size);
}
