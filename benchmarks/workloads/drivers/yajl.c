#include "driver.h"
#include "yajl/yajl_parse.h"

static int on_number(void *sum, long long value) { return *(long long *)sum += value, 1; }

static int on_text(void *sum, const unsigned char *text, size_t size) {
    return *(long long *)sum += text[size / 2], 1;
}

int main(int argc, char **argv) {
    unsigned char *text = (unsigned char *)read_input(argv[2]);
    yajl_callbacks callbacks = {.yajl_integer = on_number, .yajl_string = on_text};
    long long sum = 0;
    for (int round = atoi(argv[1]); round--;) {
        yajl_handle parser = yajl_alloc(&callbacks, NULL, &sum);
        yajl_parse(parser, text, input_size);
        yajl_free(parser);
    }
    report(&sum, sizeof sum);
}
