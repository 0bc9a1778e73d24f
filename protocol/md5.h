/* md5.h: the MD5 digests by which PrimeNet knows proofs, their chunks and CERT start values. */
#pragma once

#include <openssl/evp.h>
#include <stdint.h>
#include <stdio.h>

enum { MD5_DIGITS = 32 };

/* For bytes that come in pieces, each given to EVP_DigestUpdate. md5_finish frees the context. */
EVP_MD_CTX *md5_start(void);
void md5_finish(EVP_MD_CTX *md5, char hex[MD5_DIGITS + 1]);

void md5_of_bytes(const void *data, size_t size, char hex[MD5_DIGITS + 1]);

/* The digest and the size of the rest of the stream. Returns -1, with errno, if reading fails. */
int md5_of_stream(FILE *stream, char hex[MD5_DIGITS + 1], uint64_t *size);
