#include "csv.h"
#include "driver.h"

static void on_field(void *text, size_t size, void *sum) { *(size_t *)sum += size * size; }

int main(int argc, char **argv) {
    char *text = read_input(argv[2]);
    size_t sum = 0;
    struct csv_parser parser;
    csv_init(&parser, 0);
    csv_set_delim(&parser, 'e');
    for (int round = atoi(argv[1]); round--;)
        csv_parse(&parser, text, input_size, on_field, NULL, &sum);
    report(&sum, sizeof sum);
}
