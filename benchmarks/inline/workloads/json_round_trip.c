/* Parses a JSON array, reads each record, copies and compares the whole, and prints it. */
#include <stdio.h>
#include <stdlib.h>

#include "cJSON.h"

int main(int argc, char **argv)
{
    static char text[1 << 23];
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
    int round;

    if (!file || !fread(text, 1, sizeof text - 1, file))
        return 1;
    for (round = 0; round < 2; round++) {
        cJSON *records = cJSON_Parse(text), *copy = cJSON_Duplicate(records, 1), *record;
        char *printed = round ? cJSON_Print(copy) : cJSON_PrintUnformatted(copy);
        long cents = 0;

        cJSON_ArrayForEach(record, records)
            cents += cJSON_GetObjectItem(record, "cents")->valueint;
        printf("%ld %d %s\n", cents, cJSON_Compare(records, copy, 1), printed);
        free(printed);
        cJSON_Delete(copy);
        cJSON_Delete(records);
    }
    return 0;
}
