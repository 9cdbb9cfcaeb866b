#include "driver.h"
#include "yaml.h"

int main(int argc, char **argv) {
    unsigned char *text = (unsigned char *)read_input(argv[2]);
    size_t sum = 0;
    for (int round = atoi(argv[1]); round--;) {
        yaml_parser_t parser;
        yaml_event_t event;
        yaml_parser_initialize(&parser);
        yaml_parser_set_input_string(&parser, text, input_size);
        while (yaml_parser_parse(&parser, &event) && event.type != YAML_STREAM_END_EVENT) {
            sum = sum * 3 + event.type + event.end_mark.index;
            yaml_event_delete(&event);
        }
        yaml_parser_delete(&parser);
    }
    report(&sum, sizeof sum);
}
