/* result.h: what a finished job has to report, and its GIMPS JSON line. */
#pragma once

#include <jansson.h>
#include <time.h>

#include "protocol/workline.h"

enum { RESULT_FACTORS_MAX = 4096 };

/* Faults that a job detected and recovered from. */
struct error_counts {
    unsigned gerbicz, jacobi, roundoff, zeroed, corrupt_state;
    unsigned repeated; /* those of `roundoff` that were the transform's fault, not the card's */
};

/* The families of elliptic curves that PrimeNet knows, which give a sigma its meaning. */
enum curve_family { CURVE_SUYAMA, CURVE_ATKIN_MORAIN };

/* How stage 2 of P-1 ran. All but the stride are 0 unless that was by a polynomial. */
struct stage2_facts {
    uint64_t stride;
    uint64_t half_degree, window; /* in residues */
    uint64_t fft_length;
};

/* A plain value. The exponent, id and known factors come from the job's line. */
struct result {
    enum work_type type; /* WORK_PM1 too, for P-1 done under a PRP or LL line */
    uint64_t fft_length; /* in words; 0 if no transform was used */
    struct error_counts errors;

    /* TF, P-1 and ECM */
    char factors[RESULT_FACTORS_MAX]; /* decimal, ascending, comma-separated; empty if none */
    unsigned bit_lo, bit_hi;
    bool range_complete;
    uint64_t b1, b2;   /* b2 is 0 unless stage 2 ran */
    uint64_t b2_start; /* 0 unless stage 2 began above B1 */
    struct stage2_facts stage2;

    /* ECM. With a factor, b2 is that of the curve that found it; else it is the curves' average.
     * A job's results share out its curves: each is counted in one of them. */
    enum curve_family family;
    uint64_t curves;
    uint64_t sigma;      /* of the curve that found the factors, */
    unsigned stage;      /* in stage 1 or 2 */
    uint64_t average_b2; /* with a factor: over `curves`; 0 if that is b2 */

    /* PRP, LL and CERT */
    bool is_prime;
    uint64_t res64, shift;
    char res2048[513];
    unsigned residue_type;
    unsigned proof_power; /* 0 if there is no proof */
    char proof_md5[33];
    char sha3_hash[65];
};

/* The result line. `user` and `computer` may be NULL. */
json_t *result_to_json(const struct result *result, const struct workline *line, const char *user,
                       const char *computer, time_t finished);

/* Whether a result line, ours or another program's, has a factor or a prime. */
bool result_is_discovery(const json_t *result);

/* Whether it is one that PrimeNet has no use for, by the rule of its kind. */
bool result_is_trivial(const json_t *result);

/* Adds its factors to those that the line knows. Returns whether the line has gained any. */
bool result_add_factors_to(struct workline *line, const json_t *result);

/* Takes out the factors that the line knows, as it may have learned them while its job ran. */
void result_drop_known_factors(struct result *result, const struct workline *line);

/* The faults that speak against the card. */
unsigned result_error_total(const struct error_counts *errors);

/* The counts, packed as GIMPS's error-code. */
uint32_t result_error_code(const struct error_counts *errors);

/* The CRC with which the servers validate a trial factoring result line, ours or another's. */
uint32_t result_checksum(const json_t *result);
