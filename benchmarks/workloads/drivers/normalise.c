#include "driver.h"
#include "utf8proc.h"

int main(int argc, char **argv) {
    static const int scripts[] = {0x41, 0x61, 0xc0, 0x391, 0x410, 0x3041, 0xac00, 0x1e00};
    static utf8proc_uint8_t text[100000];
    for (size_t size = 0; size < sizeof text - 8;)
        size += utf8proc_encode_char(scripts[next_random() >> 21] + next_random() % 17, text + size);
    for (int round = atoi(argv[1]); round--;) {
        utf8proc_uint8_t *folded = utf8proc_NFKC_Casefold(text);
        if (!round)
            report(folded, strlen((char *)folded));
        free(folded);
    }
}
