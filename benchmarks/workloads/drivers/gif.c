#include "driver.h"
#include "gif_lib.h"

static unsigned char file[1 << 18];
static int used;

static int on_write(GifFileType *gif, const GifByteType *bytes, int size) {
    return memcpy(file + used, bytes, size), used += size, size;
}

int main(int argc, char **argv) {
    unsigned char *pixels = picture(300, 1);
    ColorMapObject *palette = GifMakeMapObject(256, NULL);
    for (int round = atoi(argv[1]), error; round--;) {
        used = 0;
        GifFileType *gif = EGifOpen(NULL, on_write, &error);
        EGifPutScreenDesc(gif, 300, 300, 8, 0, palette);
        EGifPutImageDesc(gif, 0, 0, 300, 300, false, NULL);
        EGifPutLine(gif, pixels, 300 * 300);
        EGifCloseFile(gif, &error);
    }
    report(file, used);
}
