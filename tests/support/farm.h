/* farm.h: the queue, the scheduler and the disk policy of a daemon with two GPUs. It has a real
 * state directory, a simulated clock, and workers that only take turns. */
#pragma once

#include "daemon/schedule/scheduler.h"
#include "tests/support/support.h"

#define AID "0123456789ABCDEF0123456789ABCDEF"
#define LONG_TEST "PRP=1,2,136279841,-1"
#define OTHER_LONG_TEST "PRP=1,2,82589933,-1"
#define GIB (UINT64_C(1) << 30)

#define FARM_TEST(name) cmocka_unit_test_setup_teardown(name, farm_set_up, farm_tear_down)

struct farm {
    struct config config;
    struct loop loop;
    struct notices notices;
    struct hooks hooks;
    struct events events;
    struct queue queue;
    struct disk disk;
    struct cards cards;
    struct source source;
    struct scheduler scheduler;
    bool disk_refuses; /* every change of a job */
};

extern struct farm farm;

int farm_set_up(void **unused);
int farm_tear_down(void **unused);
void farm_use_one_gpu(void);

/* Forgets the queue, and loads it from the disk. */
void farm_restart(void);

void farm_wait_for_disk(void);
void farm_let_pass(double seconds);

struct workline farm_line(const char *text);
struct job *farm_add(const char *text);

/* Hands out jobs, and has each GPU begin its first. */
void farm_dispatch(void);

/* As if the job's worker had handed it back. */
void farm_stop_job(struct job *job);

/* The number of the GPU that has the job, or -1. */
int farm_gpu_of(const struct job *job);
