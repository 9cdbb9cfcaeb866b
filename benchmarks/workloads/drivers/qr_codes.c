#include "driver.h"
#include "qrencode.h"

int main(int argc, char **argv) {
    char *text = read_input(argv[2]);
    uint64_t sum = 0;
    for (int round = atoi(argv[1]); round--;) {
        char *message = document(text, "", "%s 0123456789 %s ORDER-42 ", 1 + round % 8, "");
        QRcode *code = QRcode_encodeString(message, 0, round % 4, QR_MODE_8, 1);
        for (int i = 0; i < code->width; i++)
            sum = sum * 31 + code->data[i * code->width + i];
        QRcode_free(code), free(message);
    }
    report(&sum, sizeof sum);
}
