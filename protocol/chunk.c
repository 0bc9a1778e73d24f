#include "protocol/chunk.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "base/field.h"
#include "base/memory.h"

json_t *chunk_pack(const void *bytes, size_t size)
{
    char *base64 = memory_new((size + 2) / 3 * 4 + 1, 1);
    int length = EVP_EncodeBlock((unsigned char *)base64, bytes, (int)size);
    json_t *message = json_pack("{so}", "base64", json_stringn_nocheck(base64, (size_t)length));
    free(base64);
    return message;
}

void *chunk_unpack(const json_t *message, size_t *size)
{
    const char *base64 = field_text(message, "base64");
    size_t length = strlen(base64);
    if (length < 4)
        return NULL;
    unsigned char *bytes = memory_new(length, 1);
    int count = EVP_DecodeBlock(bytes, (const unsigned char *)base64, (int)length);
    count -= (base64[length - 1] == '=') + (base64[length - 2] == '='); /* it counts the padding */
    if (count <= 0) {
        free(bytes);
        return NULL;
    }
    *size = (size_t)count;
    return bytes;
}
