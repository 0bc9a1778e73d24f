/* cards.h: the GPUs in use, and which jobs each holds or may hold. For the loop thread. */
#pragma once

#include "daemon/cards/gpu.h"
#include "daemon/jobs/disk.h"

struct cards {
    struct loop *loop;
    const struct config *config;
    struct queue *queue;
    struct disk *disk;
    struct events *events;

    struct gpu gpus[DEVICES_MAX]; /* fixed once they are found, which is before a source starts */
    size_t count;
    double no_company_until; /* as jobs that shared a card have crashed the process */
};

/* Points each GPU at its settings in the configuration. */
void cards_configure(struct cards *cards);

/* Whether the GPUs have been found, and none has this section of their configuration. */
bool cards_ignore_section(const struct cards *cards, const struct gpu_section *section);

/* Whether another configuration would suit them. */
int cards_check_config(const struct cards *cards, const struct config *config, struct error *err);

/* How many hours a day they work on average, from 1 to 24. */
unsigned cards_hours_a_day(const struct cards *cards);

/* The GPU's bit in a job's record of failures. */
uint64_t cards_bit(const struct cards *cards, const struct gpu *gpu);

/* Whether the GPU may run the job, once any delay is over. */
bool cards_allow(const struct cards *cards, const struct gpu *gpu, const struct job *job);

/* Whether any of them is set to run this kind of work. */
bool cards_do_kind(const struct cards *cards, enum work_type type);

/* The GPU in use with this number, PCI address or UUID; NULL if there is none, or no name. */
const struct gpu *cards_find(const struct cards *cards, const char *name);

/* The GPU that a heading "[Worker #n]" means. NULL if there are fewer, as a file may have been
 * written for another machine, or if n is 0. */
const struct gpu *cards_find_worker(const struct cards *cards, long long n);

/* A NULL `gpu` lets any card run the job. */
void cards_pin(struct job *job, const struct gpu *gpu);

/* For a line that cannot be refused: it is left free if that GPU does not do its kind of work. */
void cards_pin_to_worker(const struct cards *cards, struct job *job, long long n);

/* Whether no GPU may run the job. */
bool cards_is_parked(const struct cards *cards, const struct job *job);

/* Whether it has been idle for longer than it takes to fetch work. */
bool cards_is_starved(const struct cards *cards, const struct gpu *gpu);

bool cards_have_jobs(const struct cards *cards);

/* The most work that is discarded unless the operator insists. */
enum { CARDS_TRIFLING_SECONDS = 300 };

/* The time that it would take to do again what the job has done and could not yet report; all of it
 * if that is not known. */
double cards_seconds_done(const struct cards *cards, const struct job *job);

/* Parts a job from its GPU once its turn is over. */
void cards_release(struct cards *cards, struct job *job);

/* The same, unless the worker has begun it. Returns whether it did. */
bool cards_withdraw(struct cards *cards, struct job *job);

/* The same at any time. Work since its last checkpoint is lost. */
void cards_cancel(struct cards *cards, struct job *job);
