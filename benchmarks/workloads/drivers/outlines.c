#include "driver.h"
#include "potracelib.h"

int main(int argc, char **argv) {
    enum { SIDE = 256, BITS = 8 * sizeof(potrace_word) };
    static potrace_word map[SIDE * SIDE / BITS];
    unsigned char *pixels = picture(SIDE, 1);
    for (int i = 0; i < SIDE * SIDE; i++)
        map[i / BITS] = map[i / BITS] << 1 | ((pixels[i] / 12 + i % SIDE / 40) & 1);
    potrace_bitmap_t bitmap = {SIDE, SIDE, SIDE / BITS, map};
    potrace_param_t *settings = potrace_param_default();
    uint64_t sum = 0;
    for (int round = atoi(argv[1]); round--;) {
        potrace_state_t *traced = potrace_trace(settings, &bitmap);
        for (potrace_path_t *path = traced->plist; path; path = path->next)
            sum = sum * 31 + path->area + path->curve.n;
        potrace_state_free(traced);
    }
    report(&sum, sizeof sum);
}
