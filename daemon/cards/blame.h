/* blame.h: whose fault a failed turn was: the disk's, the job's or the card's. */
#pragma once

#include "daemon/cards/cards.h"

/* Decides when and where a job that failed on the GPU may run again. */
void blame_job(struct cards *cards, struct gpu *gpu, struct job *job, const struct error *err);

/* Lets every job try every GPU again, and the disk be tried again, at once. */
void blame_forgive(struct cards *cards);
