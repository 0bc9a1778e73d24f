#include "protocol/md5.h"

#include <stdlib.h>

#include "base/log.h"

EVP_MD_CTX *md5_start(void)
{
    EVP_MD_CTX *md5 = EVP_MD_CTX_new();
    if (!md5 || !EVP_DigestInit_ex(md5, EVP_md5(), NULL)) {
        log_error("OpenSSL provides no MD5, which proofs and PrimeNet need; is it in FIPS mode?");
        abort();
    }
    return md5;
}

void md5_finish(EVP_MD_CTX *md5, char hex[MD5_DIGITS + 1])
{
    unsigned char digest[MD5_DIGITS / 2] = {0};
    EVP_DigestFinal_ex(md5, digest, NULL);
    EVP_MD_CTX_free(md5);
    for (size_t i = 0; i < sizeof digest; i++)
        snprintf(hex + 2 * i, 3, "%02x", digest[i]);
}

void md5_of_bytes(const void *data, size_t size, char hex[MD5_DIGITS + 1])
{
    EVP_MD_CTX *md5 = md5_start();
    EVP_DigestUpdate(md5, data, size);
    md5_finish(md5, hex);
}

int md5_of_stream(FILE *stream, char hex[MD5_DIGITS + 1], uint64_t *size)
{
    EVP_MD_CTX *md5 = md5_start();
    char block[1 << 16];
    *size = 0;
    for (size_t count; (count = fread(block, 1, sizeof block, stream)); *size += count)
        EVP_DigestUpdate(md5, block, count);
    md5_finish(md5, hex);
    return ferror(stream) ? -1 : 0;
}
