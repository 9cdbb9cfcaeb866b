#include "cbor.h"
#include "driver.h"

int main(int argc, char **argv) {
    enum { ROWS = 1000 };
    static unsigned char packed[ROWS * 200];
    char *text = read_input(argv[2]);
    cbor_item_t *rows = cbor_new_definite_array(ROWS);
    for (int i = 0; i < ROWS; i++) {
        cbor_item_t *row = cbor_new_indefinite_map();
        cbor_map_add(row, (struct cbor_pair){cbor_build_string(next_word(text)),
                                             cbor_build_uint32(next_random())});
        cbor_map_add(row, (struct cbor_pair){cbor_build_negint16(i), cbor_build_float8(i / 7.0)});
        cbor_array_push(rows, row);
    }
    size_t size = 0;
    for (int round = atoi(argv[1]); round--;) {
        size = cbor_serialize(rows, packed, sizeof packed);
        for (size_t at = 0; at < size;)
            at += cbor_stream_decode(packed + at, size - at, &cbor_empty_callbacks, NULL).read;
    }
    report(packed, size);
}
