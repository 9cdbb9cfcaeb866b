#include "argon2.h"
#include "driver.h"

int main(int argc, char **argv) {
    char hash[32];
    argon2id_hash_raw(atoi(argv[1]), 512, 1, "a pass phrase", 13, "sixteen of salt.", 16, hash, 32);
    report(hash, sizeof hash);
}
