#include "driver.h"
#include "libimagequant.h"

int main(int argc, char **argv) {
    enum { SIDE = 96 };
    static unsigned char indices[SIDE * SIDE];
    unsigned char *pixels = picture(SIDE, 4);
    liq_attr *settings = liq_attr_create();
    liq_set_max_colors(settings, 64);
    for (int round = atoi(argv[1]); round--;) {
        liq_image *image = liq_image_create_rgba(settings, pixels, SIDE, SIDE, 0);
        liq_result *palette = liq_quantize_image(settings, image);
        liq_set_dithering_level(palette, 1);
        liq_write_remapped_image(palette, image, indices, sizeof indices);
        liq_result_destroy(palette), liq_image_destroy(image);
    }
    report(indices, sizeof indices);
}
