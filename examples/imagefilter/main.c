/* Filters a generated image again and again, and prints a checksum of each result. */
#include "image.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    int passes = argc > 1 ? atoi(argv[1]) : 40;
    Image image = image_new(1024, 768), spare = image_new(1024, 768);
    image_fill_with_noise(image, 1);
    for (int pass = 0; pass < passes; pass++) {
        blur(image, spare);
        sharpen(spare, image);
        equalise(image);
        printf("%d %08x\n", pass, image_checksum(image));
    }
    return 0;
}
