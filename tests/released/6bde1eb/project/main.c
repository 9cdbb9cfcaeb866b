#include <stdio.h>
#include <stdlib.h>
#include "hot.h"
int main(int argc, char **argv) {
    printf("%u\n", work(argc > 1 ? atoi(argv[1]) : 25000, 4000 + argc));
    return 0;
}
