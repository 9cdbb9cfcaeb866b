#include "image.h"

void blur(Image from, Image to) {
    for (int y = 0; y < from.height; y++) {
        const uint8_t *up = image_row(from, y - 1), *row = image_row(from, y);
        const uint8_t *down = image_row(from, y + 1);
        uint8_t *out = image_row(to, y);
        for (int x = 1; x < from.width - 1; x++)
            out[x] = (uint8_t)((up[x] + down[x] + row[x - 1] + row[x + 1] + 4 * row[x]) / 8);
    }
}

void sharpen(Image from, Image to) {
    for (int y = 0; y < from.height; y++) {
        const uint8_t *up = image_row(from, y - 1), *row = image_row(from, y);
        const uint8_t *down = image_row(from, y + 1);
        uint8_t *out = image_row(to, y);
        for (int x = 1; x < from.width - 1; x++) {
            int value = 5 * row[x] - up[x] - down[x] - row[x - 1] - row[x + 1];
            out[x] = (uint8_t)(value < 0 ? 0 : value > 255 ? 255 : value);
        }
    }
}

void equalise(Image image) {
    int count = image.width * image.height;
    long seen[256] = {0};
    for (int i = 0; i < count; i++)
        seen[image.pixels[i]]++;
    for (int level = 1; level < 256; level++)
        seen[level] += seen[level - 1];
    uint8_t levels[256];
    for (int level = 0; level < 256; level++)
        levels[level] = (uint8_t)(255 * seen[level] / count);
    for (int i = 0; i < count; i++)
        image.pixels[i] = levels[image.pixels[i]];
}
