#include "divsufsort.h"
#include "driver.h"

int main(int argc, char **argv) {
    sauchar_t *text = (sauchar_t *)read_input(argv[2]);
    saidx_t *order = malloc(input_size * sizeof *order);
    for (int round = atoi(argv[1]); round--;)
        divsufsort(text, order, input_size);
    report(order, input_size * sizeof *order);
}
