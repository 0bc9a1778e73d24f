/* control.h: the messages between owlctl and owld, one JSON object a line each way.
 * docs/control-protocol.md lists the requests and their replies. */
#pragma once

#include <jansson.h>

#include "base/error.h"

enum {
    CONTROL_REQUEST_MAX = 8 << 20, /* bytes in a request */
    CONTROL_LINES_MAX = 1000,      /* work lines in one "add" */
};

/* A page of results begins so, and has these between and after them. A tab is white space to JSON,
 * and is in no result, so owlctl can print a million without parsing one. */
#define CONTROL_RESULTS_BEGIN "{\"results\":["
#define CONTROL_RESULT_SEPARATOR ",\t"
#define CONTROL_RESULTS_END "\t],"

/* The message with its newline. The caller frees it. */
char *control_encode(const json_t *message, size_t *size);

/* Writes the message to standard output, and releases it. */
void control_print(json_t *message);

/* `text` is one line. Fails with ERROR_INPUT unless it is an object that names a command. */
json_t *control_decode_request(const char *text, size_t size, struct error *err);

/* A JSON string of any text. If that is not UTF-8, its bytes beyond ASCII become '?'. */
json_t *control_text(const char *text);

/* The reply to a request that failed. */
json_t *control_failure(const struct error *err);

/* Connects to the socket at `path`. Returns a blocking descriptor. */
int control_connect(const char *path, struct error *err);
