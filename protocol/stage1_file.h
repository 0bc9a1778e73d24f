/* stage1_file.h: stage 1 of P-1 in the files of Prime95, GMP-ECM and gpuowl. PrMers writes the
 * first two formats. docs/internals/p-1.md has their layouts.
 *
 * Each reader checks the file's own sum, and fails with ERROR_INPUT. */
#pragma once

#include <gmp.h>
#include <stdint.h>

#include "base/text.h"

enum stage1_state {
    STAGE1_UNFINISHED, /* or not known to be finished; y is not read */
    STAGE1_FINISHED,
    STAGE1_IN_STAGE2, /* finished, and the file also holds a part of stage 2 */
};

/* The caller initialises and clears y. */
struct stage1_file {
    uint64_t exponent, b1;
    mpz_t y;
    enum stage1_state state;
    bool lacks_2p; /* its program knows nothing of the form of a Mersenne number's factors */
};

bool stage1_is_prime95(const char *bytes, size_t size);
int stage1_read_prime95(struct stage1_file *file, const char *bytes, size_t size,
                        struct error *err);
int stage1_read_gpuowl(struct stage1_file *file, const char *bytes, size_t size, struct error *err);

/* One line of a save file, which it changes. */
int stage1_read_ecm(struct stage1_file *file, char *line, struct error *err);

/* The bytes of a file for a finished stage 1, which the caller frees. */
char *stage1_write_prime95(const struct stage1_file *file, size_t *size);
char *stage1_write_ecm(const struct stage1_file *file, size_t *size);

/* The name under which Prime95 looks for it. */
struct text stage1_prime95_name(uint64_t exponent);
