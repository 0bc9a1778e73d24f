/* selection.h: the jobs that a request names: by "job", by a list "jobs", or "all".
 * A name is a number, a range such as "9-20", an exponent such as "M127", or "M100-200". */
#pragma once

#include "daemon/control/request.h"
#include "daemon/history/query.h"
#include "daemon/jobs/queue.h"

struct job_name {
    struct span span;
    bool is_exponent, is_range;
};

int job_name_parse(const json_t *value, struct job_name *name, struct error *err);
bool job_name_fits(const struct job_name *name, const struct job *job);

/* The query for the finished jobs of this name. */
struct query job_name_query(const struct job_name *name);

struct selection {
    struct job_name *names; /* with "all", one that fits every job */
    size_t count;
    bool is_all;
};

/* Returns false, having answered, if the names are wrong. Otherwise the caller frees `names`. */
bool selection_read(struct request *request, struct selection *selection);

/* The numbers of the waiting jobs that the request names, each once. Returns false, having
 * answered, if a name fits none, or if one exponent fits several and `wants_one` is set. */
bool selection_of_waiting(struct request *request, struct queue *queue, bool wants_one,
                          struct id_list *ids);

/* Adds the job to the reply's "count" and, up to a limit, its "jobs". Returns its entry there, for
 * more keys, or NULL. */
json_t *selection_list_job(struct request *request, const struct job *job);
