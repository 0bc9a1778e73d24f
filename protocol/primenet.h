/* primenet.h: the messages of PrimeNet and of mersenne.ca's trial factoring service.
 *
 * A request is a flat JSON object of strings and integers, which the caller encodes as a query or a
 * form, and releases. Replies are untrusted: each reader takes any bytes, and the text that it
 * returns is printable ASCII. A reply that makes no sense is ERROR_INPUT. */
#pragma once

#include <jansson.h>

#include "protocol/md5.h"
#include "protocol/workline.h"

enum {
    PRIMENET_REPLY_MAX = 1 << 20,       /* bytes, for all but a CERT's start value */
    PRIMENET_EXPONENT_END = 1000000000, /* mersenne.ca serves the exponents from here up */
    PRIMENET_NAME_MAX = 20,             /* of a user or a computer */
    PRIMENET_HEX_DIGITS = 32,           /* of a GUID or an assignment's id */
    PRIMENET_DETAIL_MAX = 200,
};

enum primenet_code {
    PRIMENET_OK = 0,
    PRIMENET_BUSY = 3,
    PRIMENET_BAD_VERSION = 4,
    PRIMENET_BAD_TRANSACTION = 5,
    PRIMENET_BAD_PARAMETER = 7,
    PRIMENET_ACCESS_DENIED = 9,
    PRIMENET_UNKNOWN_USER = 21,
    PRIMENET_UNKNOWN_COMPUTER = 30,
    PRIMENET_OBSOLETE_CLIENT = 31,
    PRIMENET_STALE_COMPUTER = 32,
    PRIMENET_IDENTITY_MISMATCH = 33,
    PRIMENET_OPTIONS_MISMATCH = 34,
    PRIMENET_NO_ASSIGNMENT = 40,
    PRIMENET_UNKNOWN_ASSIGNMENT = 43,
    PRIMENET_BAD_ASSIGNMENT_TYPE = 44,
    PRIMENET_BAD_RESULT_TYPE = 45,
    PRIMENET_BAD_PREFERENCE = 46,
    PRIMENET_NOT_NEEDED = 47,
    PRIMENET_ILLEGAL_RESIDUE = 48,
};

/* Whether PrimeNet takes this text as a user's or a computer's name. */
bool primenet_is_name(const char *text);

/* Whether it has the form of a GUID, a hardware hash or an assignment's id. */
bool primenet_is_hex_key(const char *text);

/* Requests. A transaction is complete once primenet_seal has added what all of them share. */

struct primenet_computer {
    const char *user, *name, *model, *hardware_hash;
    unsigned workers;
    uint64_t memory_mib;
    unsigned hours_off; /* in a day, at most 23 */
};

/* Limits on the work asked for. One that is 0 is not sent. */
struct primenet_wish {
    uint64_t min_exponent, max_exponent;
    unsigned max_bits;
    unsigned cert_percent; /* asks for CERT work alone */
    double disk_gib;       /* for the residues of a proof */
};

struct primenet_progress {
    const char *stage; /* may be empty */
    double fraction, seconds_to_finish, seconds_to_next_report;
    uint64_t fft_length;

    /* An interim residue of a test without a proof. With iteration 0 there is none. */
    uint64_t iteration, res64;
    uint32_t error_code;
};

void primenet_seal(json_t *transaction, const char *guid);

json_t *primenet_register(const struct primenet_computer *computer);
json_t *primenet_set_options(unsigned workers, double days_of_work, uint64_t memory_mib);
json_t *primenet_set_preference(unsigned worker, int preference);
json_t *primenet_get_work(unsigned worker, const struct primenet_wish *wish);

/* Asks for the worker's index-th assignment, counted from 1, or with 0 for their number. */
json_t *primenet_recover(unsigned worker, unsigned index);

/* Whether PrimeNet has an assignment type for this line. */
bool primenet_can_reserve(const struct workline *line);
json_t *primenet_reserve(unsigned worker, const struct workline *line);
json_t *primenet_check_in(unsigned worker, const char *id, const struct primenet_progress *now);
json_t *primenet_give_back(const char *id);

/* `result` is a result line, and `id` may be empty. `closes` ends the assignment. */
json_t *primenet_report(const json_t *result, const char *id, bool closes);

/* Replies to transactions. */

struct primenet_reply {
    int code;
    char detail[PRIMENET_DETAIL_MAX]; /* on one line, with anything like a credential blanked */
    json_t *fields;                   /* strings, by name; the caller releases it */
};

int primenet_parse_reply(const char *body, size_t size, struct primenet_reply *reply,
                         struct error *err);

/* The field's text, or "". */
const char *primenet_field(const struct primenet_reply *reply, const char *name);

/* The field as a whole number below 10^9, or -1. */
long primenet_number(const struct primenet_reply *reply, const char *name);

/* Copies the field, and returns true, if it is 32 hex digits. */
bool primenet_hex_field(const struct primenet_reply *reply, const char *name,
                        char hex[PRIMENET_HEX_DIGITS + 1]);

/* The GHz-days that the reply to a result grants, or 0. */
double primenet_credit(const struct primenet_reply *reply);

/* The job that a reply to primenet_get_work describes, checked as a user's line is. */
int primenet_parse_assignment(const struct primenet_reply *reply, struct workline *line,
                              struct error *err);

/* Copies a server's words so that they are fit for a log. */
void primenet_quote(char detail[PRIMENET_DETAIL_MAX], const char *text);

/* Proof uploads and CERT start values. */

struct primenet_upload {
    enum { UPLOAD_NEEDS_MORE, UPLOAD_COMPLETE, UPLOAD_REFUSED } state;
    char url[1024];       /* where the chunks go, unchecked; empty if the reply does not say */
    uint64_t first, last; /* the lowest range that is missing, inclusive, within the file */
    int status;           /* of a refusal, with its reason */
    char detail[PRIMENET_DETAIL_MAX];
};

int primenet_parse_upload(const char *body, size_t size, uint64_t file_size,
                          struct primenet_upload *upload, struct error *err);

size_t primenet_cert_reply_size(uint64_t exponent);

/* Checks the reply's length, its MD5, and that the start value which follows that is a residue. */
int primenet_check_cert_start(const char *body, size_t size, uint64_t exponent, struct error *err);

/* mersenne.ca. */

struct tf1g_worker {
    const char *user, *guid;
    unsigned number;
};

json_t *tf1g_get_work(const struct tf1g_worker *worker, const struct primenet_wish *wish,
                      size_t count);
json_t *tf1g_recover(const struct tf1g_worker *worker);
json_t *tf1g_release_all(const struct tf1g_worker *worker);

/* One line of a reply to tf1g_get_work or tf1g_recover. Returns as workline_parse does. */
int tf1g_parse_line(const char *text, struct workline *line, struct error *err);

/* Whether the reply to tf1g_release_all confirms it. */
bool tf1g_is_released(const char *body, size_t size);

/* Reads the reply to the submission of `lines`, an array of strings. Returns an array as long,
 * with null for each line that was accepted and the reason for each of the others. */
json_t *tf1g_parse_verdicts(const char *body, size_t size, const json_t *lines, struct error *err);
