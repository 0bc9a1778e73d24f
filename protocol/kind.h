/* kind.h: how GIMPS and people name each kind of work, and how its result is written.
 * How a kind is run is in gpu/kind/kind.h. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

struct result;
struct workline;

/* The state directory holds these numbers, so a new one goes last. */
enum work_type { WORK_TF, WORK_PM1, WORK_PRP, WORK_LL, WORK_CERT, WORK_ECM };
enum { WORK_TYPES = WORK_ECM + 1 };

enum kind_outcome {
    OUTCOME_FACTORS, /* its status is F or NF */
    OUTCOME_VERDICT, /* P or C */
    OUTCOME_HASH,    /* it has no status */
};

struct kind {
    enum work_type type;
    const char *name;       /* for a person: "P-1" */
    const char *short_name; /* in settings, options and metrics: "pm1" */

    /* The result line. Of the worktypes, owld writes the first; none if it reports no such work. */
    const char *worktypes[2];
    enum kind_outcome outcome;
    const char *prime_word;       /* what a verdict of P makes the number: "a probable prime" */
    bool has_checksum;            /* the servers validate the line by one */
    bool has_error_code;          /* and the length of a transform */
    int code_found, code_nothing; /* PrimeNet's result types: for a factor or a prime, and else */

    /* The parameters with which PrimeNet wants the line sent, where the line has a value for them.
     */
    const char *report_fields[14];

    /* A new object with the keys that are this kind's own. */
    json_t *(*write_result)(const struct result *result, const struct workline *line);
};

const struct kind *kind_of(enum work_type type);

/* The kind of a result line, ours or another program's, or NULL. */
const struct kind *kind_of_result(const json_t *result);

enum keyword_traits {
    KEYWORD_DOUBLE_CHECK = 1,
    KEYWORD_BOUNDS_AS_FIELDS = 2, /* B1 and B2 follow the number */
    KEYWORD_TAKES_PREFIX = 4,     /* "B1=n,B2=n;" may come before it */
    KEYWORD_TAKES_FACTORS = 8,
};

/* The word that starts a work line. */
struct keyword {
    const char *name;
    enum work_type type;
    unsigned traits;
    const char *fields; /* for a message */

    /* PrimeNet's work type, and the fields of an assignment that make the line, in order. */
    int code;
    const char *assignment_fields[9];
};

/* It ends with a row that has no name. */
extern const struct keyword keywords[];

/* These return NULL if there is none. A name may be in any case. */
const struct keyword *keyword_named(const char *name);
const struct keyword *keyword_for_code(long code, bool double_check);

/* The usual one for the line. */
const struct keyword *keyword_for_line(const struct workline *line);

/* What a GPU asks the servers for. */
struct primenet_preference {
    const char *name;
    enum work_type type;
    int code;               /* PrimeNet's number for it; negative if PrimeNet does not serve it */
    int alternative;        /* the nearest preference, for a server that refuses `code` */
    double least_disk_gib;  /* with less for its proof, a GPU does not ask */
    bool is_proof_optional; /* a PRP test of this sort is of use without one */
};

enum { PREFERENCE_NONE = -1, PREFERENCE_TF1G = -2 };

/* It ends with a row that has no name. The first is the default. */
extern const struct primenet_preference primenet_preferences[];
