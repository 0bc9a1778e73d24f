/* hooks.h: the operator's program, run for one event at a time, on a thread and with no shell.
 * It hears each event at least once, and a prime before all else. For the loop thread. */
#pragma once

#include "daemon/config/config.h"
#include "daemon/report/pending.h"

struct hooks {
    struct loop *loop;
    const struct config *config;
    const char *host;

    struct pending pending;
    bool broken; /* the program cannot be started, so events wait */
    struct error breakage;
    bool cut_short; /* a call was killed during the stop, so the rest await the next start */
    double next_check;
    long long last_order;
    struct task *task;

    /* Who waits for the outcome of a test, if anyone. */
    void (*on_tested)(void *data, const char *output, const struct error *err);
    void *tester;
};

/* Given the fields before `pending`. It takes up the events that the last process left. */
void hooks_open(struct hooks *hooks, int state_dir, struct notices *notices);

/* The event that tells the hook of `data`, an object that it takes over; NULL if no hook is to hear
 * it. Events of the same type and `subject` are one. With no subject, it is unlike any other. */
json_t *hooks_new_event(struct hooks *hooks, enum hook_event type, const char *subject,
                        json_t *data);

/* Takes over the event, which may be NULL. */
void hooks_tell(struct hooks *hooks, json_t *event);

/* Starts the next call. Returns whether one is under way. */
bool hooks_update(struct hooks *hooks);

/* Runs the hook for the event `test` next, and then calls on_tested with what
 * it printed and any error. It fails if there is no hook, or a test is under way. */
int hooks_test(struct hooks *hooks,
               void (*on_tested)(void *data, const char *output, const struct error *err),
               void *tester, struct error *err);

/* The program has been mended or changed. */
void hooks_retry(struct hooks *hooks);

/* Fails with ERROR_INPUT unless the path is that of a program. Any thread may call it; it blocks.
 */
int hook_check(const char *program, struct error *err);
