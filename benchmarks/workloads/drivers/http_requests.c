#include "driver.h"
#include "http_parser.h"

static size_t seen;

static int on_data(http_parser *parser, const char *at, size_t size) { return seen += size + *at, 0; }

int main(int argc, char **argv) {
    static char stream[1 << 18];
    size_t size = 0;
    while (size < sizeof stream - 400) {
        unsigned id = next_random();
        size += sprintf(stream + size,
                        "%s /shop/%u/items?page=%u HTTP/1.1\r\nHost: shop.example\r\n%s"
                        "Cookie: visit=%x\r\nConnection: keep-alive\r\n\r\n",
                        id % 3 ? "GET" : "HEAD", id, id % 40,
                        id % 5 ? "Accept: text/html,image/webp;q=0.8\r\n" : "", id * 77);
    }
    http_parser_settings settings = {.on_url = on_data, .on_header_value = on_data};
    for (int round = atoi(argv[1]); round--;) {
        http_parser parser;
        http_parser_init(&parser, HTTP_REQUEST);
        seen += http_parser_execute(&parser, &settings, stream, size);
    }
    report(&seen, sizeof seen);
}
