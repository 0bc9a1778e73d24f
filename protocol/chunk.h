/* chunk.h: a piece of a file within a message of the control protocol, under the key "base64". */
#pragma once

#include <jansson.h>

enum { CHUNK_SIZE = 3 << 18 };

/* A new message with these bytes, of which there are at most CHUNK_SIZE. */
json_t *chunk_pack(const void *bytes, size_t size);

/* The message's bytes, which the caller frees; NULL if it has none or they are malformed. */
void *chunk_unpack(const json_t *message, size_t *size);
