#include "image.h"

#include <stdio.h>
#include <stdlib.h>

Image image_new(int width, int height) {
    Image image = {width, height, calloc((size_t)width * height, 1)};
    if (!image.pixels) {
        perror("imagefilter");
        exit(1);
    }
    return image;
}

void image_fill_with_noise(Image image, uint32_t seed) {
    for (int i = 0; i < image.width * image.height; i++) {
        seed = seed * 1664525u + 1013904223u;
        image.pixels[i] = (uint8_t)((seed >> 26) + i % image.width / 8);
    }
}

/* Rows beyond the edge repeat the nearest one. */
uint8_t *image_row(Image image, int y) {
    y = y < 0 ? 0 : y >= image.height ? image.height - 1 : y;
    return image.pixels + (size_t)y * image.width;
}

uint32_t image_checksum(Image image) {
    uint32_t sum = 0;
    for (int i = 0; i < image.width * image.height; i++)
        sum += image.pixels[i] * (uint32_t)(i | 1);
    return sum;
}
