#include "driver.h"
#include "tommath.h"

int main(int argc, char **argv) {
    static char digits[4000];
    mp_int a, b, c, modulus;
    int failed = mp_init_multi(&a, &b, &c, &modulus, NULL);
    for (int round = atoi(argv[1]); round--;) {
        failed |= mp_from_ubin(&a, (unsigned char *)sound(100), 200);
        failed |= mp_from_ubin(&b, (unsigned char *)sound(40), 80);
        failed |= mp_2expt(&modulus, 607) | mp_decr(&modulus);
        failed |= mp_exptmod(&a, &b, &modulus, &c) | mp_invmod(&c, &modulus, &c);
        failed |= mp_sub_d(&modulus, 1234568, &modulus) | mp_mul(&modulus, &modulus, &modulus);
        failed |= mp_exptmod(&c, &b, &modulus, &c) | mp_gcd(&a, &c, &b);
        failed |= mp_expt_u32(&a, 4, &a) | mp_add(&a, &b, &a) | mp_sqrt(&a, &a);
        failed |= mp_mul(&a, &c, &a) | mp_to_radix(&a, digits, sizeof digits, NULL, 10);
        failed |= mp_read_radix(&b, digits, 10) | mp_cmp(&a, &b);
    }
    report(digits, sizeof digits);
    return failed != 0;
}
