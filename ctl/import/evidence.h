/* evidence.h: all that is known to have been done on the numbers that the folder mentions: its
 * results, sent or not, and the daemon's. */
#pragma once

#include "ctl/client.h"
#include "protocol/coverage.h"

struct evidence {
    json_t *results;          /* lists of them, by exponent */
    json_t *in_daemon;        /* a set of results */
    json_t *by_proof;         /* results, by the MD5 of their proof */
    json_t *queued;           /* a set of the exponents that the daemon has jobs for */
    uint64_t lowest, highest; /* of the exponents that have been mentioned */
};

struct evidence evidence_new(void);
void evidence_free(struct evidence *evidence);

/* Each makes the number one that evidence_fetch asks about. */
void evidence_mention(struct evidence *evidence, uint64_t exponent);
void evidence_add(struct evidence *evidence, json_t *result);

int evidence_fetch(struct evidence *evidence, struct client *client, struct error *err);

/* A list, or NULL. */
json_t *evidence_about(const struct evidence *evidence, uint64_t exponent);

bool evidence_is_queued(const struct evidence *evidence, uint64_t exponent);
bool evidence_has_factor(const struct evidence *evidence, uint64_t exponent, const char *factor);
bool evidence_factor_ends(const struct evidence *evidence, const struct workline *line,
                          bool tf_continue);
struct remainder evidence_subtract(const struct evidence *evidence, const struct workline *line);

/* The result of a test of the line's kind and exponent, whatever its known factors; or NULL. */
const json_t *evidence_verdict(const struct evidence *evidence, const struct workline *line);

/* Whether a result bears the line's assignment id. */
bool evidence_has_assignment(const struct evidence *evidence, const struct workline *line);

/* Sets of results, in which the order of keys and the spacing do not count. */
void result_set_add(json_t *set, const json_t *result);
bool result_set_has(const json_t *set, const json_t *result);

/* In lower case; empty if it names no proof. */
struct text result_proof_md5(const json_t *result);
