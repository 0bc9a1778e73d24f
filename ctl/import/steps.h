/* steps.h: the steps of the "import" request, which docs/control-protocol.md lists.
 * Each releases the `fields` that it is given. A refusal by the daemon is ERROR_INPUT. */
#pragma once

#include "ctl/commands.h"
#include "protocol/workline.h"

struct steps {
    struct invocation *call;
    json_int_t job; /* the one being sent, or 0 */
    json_t *added;  /* a list of those that are complete */
};

/* Returns the reply. `line` may be NULL. */
json_t *step_ask(struct steps *steps, const char *name, const struct workline *line, json_t *fields,
                 struct error *err);

/* The same, for a reply that holds nothing. */
int step_tell(struct steps *steps, const char *name, const struct workline *line, json_t *fields,
              struct error *err);

/* Leaves `job` 0 if the daemon has no use for it. */
int step_begin(struct steps *steps, const struct workline *line, json_t *fields, struct error *err);

/* Sends the next bytes of a file; step_take then says what it is. */
int step_send(struct steps *steps, const void *bytes, size_t size, struct error *err);
int step_take(struct steps *steps, json_t *fields, struct error *err);

/* Adds the job, and tells the user with `detail`. */
int step_end(struct steps *steps, json_t *fields, const char *detail, struct error *err);
