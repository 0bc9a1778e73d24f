/* workline.h: one job, as a line of a GIMPS work file describes it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/text.h"
#include "protocol/kind.h"

enum { WORKLINE_MAX = 4096, KNOWN_FACTORS_MAX = 2048, ASSIGNMENT_ID_DIGITS = 32 };
enum { TF_BITS_MAX = 96 };

/* A plain value: it may be copied. A field that the line does not give is 0, unless noted. */
struct workline {
    enum work_type type;
    uint64_t exponent; /* a prime */

    char assignment_id[ASSIGNMENT_ID_DIGITS + 1]; /* a credential; empty if there is none */
    bool may_reserve;                             /* no id yet, and no "N/A" */
    bool double_check;

    const char *factor_list; /* shared and never freed, so that a long queue stays small */
    double factored_bits;    /* no unknown factor lies below 2^this */

    unsigned bit_lo, bit_hi; /* TF; a missing upper level is the GPU target for the exponent */

    /* P-1. On a PRP or LL line, tests_saved above 0 asks for P-1 first, and is never 0 if the line
     * names bounds. A Pminus1 line has b1 and no tests_saved; any other P-1 job is a Pfactor line.
     */
    double tests_saved;
    uint64_t b1, b2, b2_start;

    unsigned base, residue_type; /* PRP, with the defaults filled in */
    uint64_t squarings;          /* CERT */

    /* ECM, which also has b1 and b2. A b2 of 0 leaves it open, and one of b1 asks for no stage 2.
     * A sigma other than 0 names one of Suyama's curves, and `curves` is then 1. */
    uint64_t curves, sigma;
};

/* Returns 1 for a job, 0 for a blank line, a comment or a section header, and -1 with the reason
 * for anything else. A bare exponent is a PRP test. The reason is ASCII, and never holds an id. */
int workline_parse(const char *text, struct workline *line, struct error *err);

/* Checks a line that was put together field by field, and fills in its defaults. */
int workline_check(struct workline *line, struct error *err);

/* Whether it is a test of primality: PRP or LL. */
bool workline_is_test(const struct workline *line);

/* Whether a second copy of the line is more work, as with random curves under no assignment. */
bool workline_is_repeatable(const struct workline *line);

/* A measure of a whole test or range, by which progress on lines of one kind and number compares:
 * the iterations of a test, or the span 2^bit_hi - 2^bit_lo. */
double workline_effort(const struct workline *line);

/* Whether they are one line but for their ids, so that each can go on from the other's files. */
bool workline_is_copy(const struct workline *a, const struct workline *b);

/* Decimal, comma-separated, in the line's order; empty if none. Their product divides 2^p - 1. */
const char *workline_known_factors(const struct workline *line);

/* Returns false, and leaves the line as it was, if it has the factor already, has no room for it,
 * or would have nothing left to work on. */
bool workline_add_known_factor(struct workline *line, const char *factor);

/* Writes the usual spelling of the line, which parses back to the same job. */
void workline_format(const struct workline *line, char text[WORKLINE_MAX]);

/* Names the job for a person, as in "PRP M147800021" or "TF M147704849 76-77". */
struct text workline_describe(const struct workline *line);

/* The bit level to which GIMPS has GPUs trial factor this exponent. */
unsigned workline_target_bits(uint64_t exponent);
