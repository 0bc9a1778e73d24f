/* blame.h: whose fault a failed turn was: the disk's, the job's, the company's or the card's. */
#pragma once

#include "daemon/cards/cards.h"

/* Decides when and where a job that failed on the GPU may run again. */
void blame_job(struct cards *cards, struct gpu *gpu, struct job *job, const struct error *err);

/* For a turn that failed, and whose job has been released. Returns true if the card only had too
 * little memory for so many jobs, in which case it takes fewer for a while. */
bool blame_company(struct cards *cards, struct gpu *gpu, const struct turn *turn);

/* At start-up, when it may block: keeps jobs from sharing a card for a while if that has twice led
 * to a crash that was no one job's. */
void blame_company_for_crashes(struct cards *cards);

/* Lets every job try every GPU again, and the disk be tried again, at once. */
void blame_forgive(struct cards *cards);
