/* saved.h: the saved state of other programs' jobs, known by what the files say of themselves,
 * wherever they lie and whether or not a work line names them. */
#pragma once

#include "ctl/import/session.h"
#include "protocol/foreign.h"

/* A checkpoint that passes its checksum, or a proof residue. */
struct saved {
    struct file *file;
    struct workline line; /* the plainest that it could be for */
    uint64_t iteration;   /* of a test */
    double effort;        /* that it spares, as workline_effort counts it */
    bool has_factor;      /* it lists some, and they do divide the number */
};

/* By exponent and role, and then from the most effort to the least. Free `items`. */
struct saved_files {
    struct saved *items;
    size_t count;
};

struct saved_files saved_gather(struct session *session);

/* The next open checkpoint, or residue, that fits the line and spares less than `previous`, which
 * is NULL at the start. */
const struct saved *saved_next(const struct saved_files *all, const struct workline *line,
                               bool is_residue, const struct saved *previous);

/* These name a file that they cannot use. `checkpoint` points into the bytes that are returned.
 */
char *saved_read_test(struct inventory *inventory, struct file *file,
                      struct foreign_checkpoint *checkpoint);
bool saved_read_tf(struct inventory *inventory, struct file *file, struct foreign_tf *state);

bool saved_is_waypoint(const struct saved *residue);

/* Whether it is of trial factoring, and counts a factor that no result has. */
bool saved_has_new_factor(struct session *session, const struct saved *saved);

/* Whether a factor in a checkpoint ends the line. The job that found it goes on, to report it. */
bool saved_factor_ends(const struct saved_files *all, const struct workline *line,
                       bool tf_continue);

/* Settles `best` and the other files of its run as no longer needed, but for residues that fit no
 * proof of ours. */
void saved_supersede(const struct saved_files *all, const struct saved *best);

/* Names the proof residues that are still open, a folder at a time. */
void saved_name_residues(struct session *session, const struct saved_files *all);
