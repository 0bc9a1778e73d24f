/* jobs.h: puts one line's work in the daemon's queue, as far as it is not there already. */
#pragma once

#include "ctl/import/parcels.h"
#include "ctl/import/saved.h"

struct found_line {
    struct workline line;
    struct file *file;
    unsigned number;             /* in the file; 0 if that has no lines */
    bool is_guess;               /* only the exponent and the kind are known: no work file has it */
    const struct parcel *parcel; /* that it labels, or NULL */
    unsigned worker;             /* of the heading [Worker #n] above it, or 0 */
};

/* A guessed line yields to any queued job of its kind and number. A queued job that the folder's
 * files are ahead of is replaced. */
int jobs_add(struct session *session, const struct saved_files *saved,
             const struct found_line *found, struct error *err);
