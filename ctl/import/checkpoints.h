/* checkpoints.h: gives a job that is being sent the state that the folder holds for it. */
#pragma once

#include "ctl/import/saved.h"

/* How far the files take a job. */
struct head_start {
    double effort; /* as in struct saved; 0 if there are none */
    unsigned residues;
    struct text detail;
};

struct head_start checkpoints_offer(const struct saved_files *all, const struct workline *line);

/* These correct `start` to what the daemon took. */
int checkpoints_send(struct session *session, const struct saved_files *all,
                     const struct workline *line, struct head_start *start, struct error *err);
int checkpoints_send_cert_start(struct session *session, const struct workline *line,
                                const struct file *beside, struct head_start *start,
                                struct error *err);
