/* foreign.h: the files of gpuowl, PRPLL, mfaktc and mfakto. docs/moving-in.md lists the formats.
 * Each reader checks the file's own sum, and fails with ERROR_DAMAGED. */
#pragma once

#include "protocol/result.h"

enum { FOREIGN_HEADER_MAX = 256, FOREIGN_TF_MAX = 2048 };

/* The bytes of a residue, which come least significant first and are padded to 32-bit words. */
size_t foreign_residue_size(uint64_t exponent);

struct foreign_checkpoint {
    enum work_type type; /* WORK_PRP or WORK_LL */
    uint64_t exponent, iteration;
    uint64_t block, res64, errors; /* PRP */
    const char *residue;           /* within the file: the Gerbicz product for PRP, s_k for LL */
};

int foreign_read_checkpoint(const char *file, size_t size, struct foreign_checkpoint *checkpoint,
                            struct error *err);

/* Returns the residue within a file of a proof folder. */
const char *foreign_read_proof_residue(const char *file, size_t size, uint64_t exponent,
                                       struct error *err);

/* How far mfaktc or mfakto has got with a range. */
struct foreign_tf {
    uint64_t exponent, bit_lo, bit_hi, classes, last_class, factor_count;
    char factors[FOREIGN_TF_MAX]; /* comma-separated; old versions store only their count */
};

int foreign_read_tf(const char *text, struct foreign_tf *state, struct error *err);

/* foreign_result.c: the result lines of any program, owld included. */

/* The line that asks for just the work that the result reports. */
int foreign_result_job(const json_t *result, struct workline *line, struct error *err);

/* Makes integers of the numbers that are quoted, as gpuowl 6's are, or written as 76.0. */
void foreign_result_tidy(json_t *result);

/* 0 if it has none. */
uint64_t foreign_result_exponent(const json_t *result);

/* Whether trial factoring tried its whole range, and did not stop at a factor. */
bool foreign_result_is_complete(const json_t *result);

/* Whether one of its "factors" does divide its number. */
bool foreign_result_has_factor(const json_t *result);

/* foreign_prose.c: results as sentences, which mfaktc, Prime95 and older programs write. */

/* What the sentence seems to say, with the keys of a result line: perhaps none at all. It is enough
 * to tell what has been done, but not to be reported. */
json_t *foreign_read_prose(const char *text);

/* Whether a result line on the same number says what the sentence does. */
bool foreign_result_repeats_prose(const json_t *result, const json_t *prose);
