/* jobs.h: puts one line's work in the daemon's queue, as far as it is not there already. */
#pragma once

#include "ctl/import/saved.h"

/* `source` is the file that asks for it. A guessed line yields to any queued job of its kind and
 * number. A queued job that the folder's checkpoints are ahead of is replaced. */
int jobs_add(struct session *session, const struct saved_files *saved, const struct workline *line,
             const struct file *source, bool is_guess, struct error *err);
