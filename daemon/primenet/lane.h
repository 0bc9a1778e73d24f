/* lane.h: one conversation with one server, a request at a time, with its own back-off.
 *
 * A lane goes round its steps, and stays with each while that has something to do. After a failure
 * it waits and then moves on, to the next step and the next job, so that one request which always
 * fails starves no other. */
#pragma once

#include "daemon/config/config.h"
#include "daemon/jobs/lists.h"
#include "daemon/primenet/http.h"
#include "daemon/report/notices.h"
#include "protocol/primenet.h"

/* The wait after a refusal that only a person can mend. */
enum { RARE_RETRY_SECONDS = 6 * 3600 };

/* Each large transfer has the time that it would take on so slow a line. */
enum { SLOWEST_BYTES_PER_SECOND = 8192 };

enum { LANE_STEPS_MAX = 16 };

/* What all lanes share. */
struct network {
    struct loop *loop;
    const struct config *config;
    struct notices *notices;
    struct queue *queue;
    struct http *http; /* NULL unless the client runs */
    uv_timer_t timer;
    uv_timer_cb look; /* runs the lanes */
};

/* Runs the lanes within so many seconds. */
void network_look_in(struct network *network, double seconds);

struct lane;

struct step {
    const char *doing; /* completes "cannot ..." */

    /* Returns false if there is nothing to do. Otherwise the lane is busy until lane_done,
     * lane_continue, lane_fail or lane_halt. */
    bool (*begin)(struct lane *lane);
};

struct lane {
    struct network *network;
    struct primenet *client; /* for its steps */
    const char *server;
    const struct step *const *steps; /* ends with NULL */
    const struct step *first;        /* if not NULL, goes ahead of any other */

    size_t cursor;
    const struct step *step; /* the one in hand; NULL unless the lane is busy */
    uint64_t job;
    unsigned worker;
    void (*on_reply)(struct lane *lane, const struct http_reply *reply);

    struct bookmark {
        uint64_t job, next_job; /* the last that it picked, and the one after that */
        bool has_failed;
    } bookmarks[LANE_STEPS_MAX]; /* one for each step */

    unsigned failures;
    double retry_at, rests_until, last_contact; /* by loop_now, or 0 */
    const struct step *halted_by;
    char trouble[512]; /* the last failure; empty after a success */
};

/* Begins a step, unless the lane is busy or waiting, or none has anything to do. */
void lane_run(struct lane *lane);

/* Ends any wait and back-off. */
void lane_reset(struct lane *lane);

/* Sends the request, and releases its query and form. Its timeout is added to the configured one,
 * and its reply limit may be 0 for the usual. Returns false, having ended the step, if the daemon
 * is stopping or the user has been unset. */
bool lane_send(struct lane *lane, struct http_request request,
               void (*on_reply)(struct lane *lane, const struct http_reply *reply));

/* Returns true if a whole reply came with status 200; otherwise the lane has failed. */
bool lane_accepts(struct lane *lane, const struct http_reply *reply);

/* The step succeeded, which ends the back-off. */
void lane_done(struct lane *lane);

/* The step is over, but was only a preparation, and so proves nothing about the server. */
void lane_continue(struct lane *lane);

PRINTF_LIKE(2) void lane_fail(struct lane *lane, const char *format, ...);

/* Fails, tells the operator, and waits for hours. The notice stays until the step succeeds. */
void lane_halt(struct lane *lane, const char *reason, const char *advice);

/* A completion that ends the step of the lane `data`. */
void lane_stored(void *data, const struct error *err);

typedef bool lane_wants(const struct lane *lane, const struct job *job);

/* The next wanted job from where the step left off, going round the list, so that a long queue is
 * not searched anew for each request. It becomes the lane's job. */
struct job *lane_pick(struct lane *lane, struct job_list *jobs, lane_wants *wanted);

/* Doubles from `first` with each failure, up to half an hour, less a random part of up to half. */
double backoff_seconds(double first, unsigned failures);
