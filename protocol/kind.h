/* kind.h: how GIMPS and people name each kind of work, how its work lines and its result are
 * written, and what covers it. Each kind fills in its row in a kind_NAME.c of its own.
 * How a kind is run is in gpu/kind/kind.h. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

struct keyword;
struct parser;
struct remainder;
struct result;
struct workline;

/* The state directory holds these numbers, so a new one goes just before WORK_TYPES. */
enum work_type { WORK_TF, WORK_PM1, WORK_PRP, WORK_LL, WORK_CERT, WORK_ECM, WORK_TYPES };

enum kind_outcome {
    OUTCOME_FACTORS, /* its status is F or NF */
    OUTCOME_VERDICT, /* P or C */
    OUTCOME_HASH,    /* it has no status */
};

enum coverage { COVERS_NOTHING, COVERS_PART, COVERS_ALL };

/* What becomes of a job when another finds a factor of its number. */
enum kind_after_factor {
    AFTER_FACTOR_ENDS,
    AFTER_FACTOR_ENDS_UNLESS_CONTINUED, /* by the setting tf_continue */
    AFTER_FACTOR_GOES_ON,
};

/* The number k*b^n+c, as PrimeNet names its parts. */
#define NUMBER_FIELDS "A", "b", "n", "c"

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

    /* The work line. The keywords end with a row that has no name; the first is the usual one. */
    const struct keyword *keywords;
    bool has_levels; /* a job is a range of bit levels, and a result may stop short of its end */
    bool has_bounds; /* its results say what they tried by B1 and B2 */
    bool needs_assignment; /* a job is of no use once its id has lapsed */

    /* Fills in the line, which has its type, id, known factors and any bounds from in front. */
    void (*read_fields)(struct parser *parser, struct workline *line);

    /* Appends what stands between the id and the known factors, to a text of WORKLINE_MAX. */
    void (*write_fields)(char *text, const struct keyword *keyword, const struct workline *line);

    /* Takes from a job of this kind what `other`, of any kind on the same exponent, does of it.
     * Returns COVERS_NOTHING if that took nothing, and COVERS_ALL if nothing is left. */
    enum coverage (*subtract)(struct remainder *left, const struct workline *other);

    /* As remainder_lines, for a remainder that is not all covered; NULL if that is its own line. */
    size_t (*split)(const struct remainder *left, struct workline *lines);

    /* Whether the line leaves so little open that a past result of this kind serves it, though that
     * was for another assignment; NULL if none ever does. */
    bool (*fixes_what_is_tried)(const struct workline *line);

    enum kind_after_factor after_factor;

    bool is_random;      /* each run of a line tries something new, unless the line has a sigma */
    bool tests_cofactor; /* a factor that it finds calls for a PRP test of what is left */

    /* Whether a result line says too little to trouble the servers with; NULL if none does. */
    bool (*is_trivial)(const json_t *result);
};

const struct kind *kind_of(enum work_type type);

/* The kind of a result line, ours or another program's, or NULL. */
const struct kind *kind_of_result(const json_t *result);

enum keyword_traits {
    KEYWORD_DOUBLE_CHECK = 1,
    KEYWORD_BOUNDS_AS_FIELDS = 2, /* B1 and B2 follow the number */
    KEYWORD_TAKES_PREFIX = 4,     /* "B1=n,B2=n;" may come before it */
    KEYWORD_TAKES_FACTORS = 8,
    KEYWORD_TAKES_LABEL = 16,     /* any text in place of the id */
    KEYWORD_TAKES_COMPOSITE = 32, /* as its exponent */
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
