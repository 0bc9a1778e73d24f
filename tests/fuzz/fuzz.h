/* fuzz.h: what the libFuzzer harnesses share. A harness aborts if its parser breaks a promise. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define require(promise) ((promise) ? (void)0 : abort())

/* The bytes with a NUL after them. The caller frees it. */
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
    return memcpy(memory_new(size + 1, 1), data, size);
}
