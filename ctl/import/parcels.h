/* parcels.h: jobs that another owld has exported, each in a folder with a label. */
#pragma once

#include "ctl/import/session.h"

struct parcel {
    struct file *label;
    json_t *fields; /* the label's */
    struct workline line;
    unsigned residues;
};

struct parcels {
    struct parcel *items;
    size_t count;
};

struct parcels parcels_read(struct session *session);
void parcels_free(struct parcels *parcels);

/* Gives its files to the job that is being sent. A copy that is not whole fails with
 * ERROR_INPUT, so that the job does not start with less than it had. */
int parcel_send(struct session *session, const struct parcel *parcel, struct error *err);

/* Each file shares the fate of its label. */
void parcels_settle(struct session *session, const struct parcels *parcels);
