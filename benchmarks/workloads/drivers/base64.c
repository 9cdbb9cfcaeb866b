#include "b64/cdecode.h"
#include "b64/cencode.h"
#include "driver.h"

int main(int argc, char **argv) {
    char *text = read_input(argv[2]), *coded = calloc(2, input_size), *back = calloc(2, input_size);
    for (int round = atoi(argv[1]); round--;) {
        base64_encodestate encoder;
        base64_decodestate decoder;
        base64_init_encodestate(&encoder), base64_init_decodestate(&decoder);
        base64_decode_block(coded, base64_encode_block(text, input_size, coded, &encoder), back, &decoder);
    }
    report(coded, input_size);
    report(back, input_size);
}
