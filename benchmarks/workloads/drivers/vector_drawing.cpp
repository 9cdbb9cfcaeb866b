#include "agg_conv_curve.h"
#include "agg_conv_dash.h"
#include "agg_conv_stroke.h"
#include "agg_path_storage.h"
#include "agg_pixfmt_gray.h"
#include "agg_rasterizer_scanline_aa.h"
#include "agg_renderer_scanline.h"
#include "agg_scanline_u.h"
#include "driver.h"

const int SIDE = 200;

static double anywhere() { return SIDE * next_fraction(); }

int main(int argc, char **argv) {
    static unsigned char pixels[SIDE * SIDE];
    agg::rendering_buffer buffer(pixels, SIDE, SIDE, SIDE);
    agg::pixfmt_gray8 format(buffer);
    agg::renderer_base<agg::pixfmt_gray8> canvas(format);
    agg::rasterizer_scanline_aa<> shape;
    agg::scanline_u8 line;
    for (int round = atoi(argv[1]); round--;) {
        agg::path_storage path;
        path.move_to(SIDE / 2, SIDE / 2);
        for (int i = 0; i < 4; i++) {
            double at[] = {anywhere(), anywhere(), anywhere(), anywhere()};
            path.curve4(at[0], at[1], at[2], at[3], at[1], at[2]);
        }
        agg::conv_curve<decltype(path)> curve(path);
        agg::conv_dash<decltype(curve)> dashes(curve);
        agg::conv_stroke<decltype(dashes)> stroke(dashes);
        dashes.add_dash(9, 3), stroke.width(2), shape.add_path(stroke);
        agg::render_scanlines_aa_solid(shape, line, canvas, agg::gray8(round % 256, 128));
    }
    report(pixels, sizeof pixels);
}
