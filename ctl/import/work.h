/* work.h: the folder's work lines, and the jobs that they and its checkpoints become. */
#pragma once

#include "ctl/import/jobs.h"

struct line_list {
    struct found_line *items;
    size_t count;
};

struct work {
    struct line_list found;
    struct line_list left; /* of those, once all results are subtracted */
    json_t *open_ids;      /* a set of the assignments in `left` */
    json_t *refused_ids;   /* and of those with a line that the daemon refused */
};

struct work work_read(struct session *session, const struct parcels *parcels);

/* Fills in what is left. It follows evidence_fetch. */
void work_plan(struct session *session, struct work *work, const struct saved_files *saved);

/* Queues what is left, and the checkpoints that no line asks for; gives back the assignments that
 * this leaves without work. */
int work_send(struct session *session, const struct work *work, const struct saved_files *saved,
              struct error *err);

void work_free(struct work *work);
