#include "driver.h"
#include "mbedtls/aes.h"
#include "mbedtls/aria.h"
#include "mbedtls/camellia.h"
#include "mbedtls/chacha20.h"
#include "mbedtls/des.h"
#include "mbedtls/md5.h"
#include "mbedtls/poly1305.h"
#include "mbedtls/ripemd160.h"
#include "mbedtls/sha1.h"
#include "mbedtls/sha256.h"
#include "mbedtls/sha512.h"

int main(int argc, char **argv) {
    unsigned char *data = (unsigned char *)read_input(argv[2]), key[64] = {1}, start[16] = {0};
    size_t size = 1 << 16;
    mbedtls_aes_context aes;
    mbedtls_aria_context aria;
    mbedtls_camellia_context camellia;
    mbedtls_des_context des;
    for (int round = atoi(argv[1]); round--;) {
        mbedtls_aes_setkey_enc(&aes, key, 256);
        mbedtls_aes_crypt_cbc(&aes, MBEDTLS_AES_ENCRYPT, size, start, data, data);
        mbedtls_aes_setkey_dec(&aes, key, 128);
        mbedtls_aes_crypt_cbc(&aes, MBEDTLS_AES_DECRYPT, size, start, data, data);
        mbedtls_aria_setkey_enc(&aria, key, 128);
        mbedtls_aria_crypt_cbc(&aria, MBEDTLS_ARIA_ENCRYPT, size / 2, start, data, data);
        mbedtls_camellia_setkey_enc(&camellia, key, 128);
        mbedtls_camellia_crypt_cbc(&camellia, MBEDTLS_CAMELLIA_ENCRYPT, size / 2, start, data,
                                   data);
        mbedtls_des_setkey_enc(&des, key);
        mbedtls_des_crypt_cbc(&des, MBEDTLS_DES_ENCRYPT, size / 4, start, data, data);
        mbedtls_chacha20_crypt(key, start, 0, size, data, data);
        mbedtls_sha512_ret(data, size, key, 0), mbedtls_sha256_ret(data, size, key + 8, 0);
        mbedtls_sha1_ret(data, size, key + 12), mbedtls_ripemd160_ret(data, size, key + 16);
        mbedtls_md5_ret(data, size, key + 20), mbedtls_poly1305_mac(key, data, 2 * size, start);
    }
    report(data, size);
}
