#ifndef IMAGE_H
#define IMAGE_H

#include <stdint.h>

typedef struct {
    int width, height;
    uint8_t *pixels;
} Image;

Image image_new(int width, int height);
void image_fill_with_noise(Image image, uint32_t seed);
uint8_t *image_row(Image image, int y);
uint32_t image_checksum(Image image);

void blur(Image from, Image to);
void sharpen(Image from, Image to);
void equalise(Image image);

#endif
