#include "cJSON.h"
#include "driver.h"

int main(int argc, char **argv) {
    char *text = read_input(argv[2]);
    for (int round = atoi(argv[1]); round--;) {
        cJSON *tree = cJSON_Parse(text), *copy = cJSON_Duplicate(tree, 1);
        printf("%d %d\n", cJSON_GetArraySize(tree), cJSON_Compare(tree, copy, 0));
        cJSON_Delete(tree), cJSON_Delete(copy);
    }
}
