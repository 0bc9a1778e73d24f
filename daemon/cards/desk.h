/* desk.h: all that the loop and the threads of one GPU share. Any of them may make these calls.
 * One lock guards it, and no call that may block is made under that. */
#pragma once

#include <pthread.h>

#include "daemon/cards/turn.h"
#include "daemon/loop/loop.h"

enum worker_phase { WORKER_OPENING, WORKER_WORKING, WORKER_ENDED };

struct worker_view {
    enum worker_phase phase;
    bool has_work; /* that a stop should wait to save */

    /* Of the calls that may block and have yet to return, the oldest: its number, or 0 if there is
     * none; and whose it is, if any job's. */
    uint64_t call;
    struct job *in_call;

    bool failed;
    struct error err;
};

struct desk {
    struct loop *loop;
    pthread_mutex_t lock;
    pthread_cond_t news_came;
    bool has_news; /* for the card's thread */

    struct turn_list inbox, active, outbox;
    struct worker_view view;
    bool stop;
    bool halt; /* the jobs that share the card are to stand still */

    uint64_t calls, device_call;
    double shared_until; /* the card's time has been shared out up to this moment */
};

void desk_init(struct desk *desk, struct loop *loop);

/* Frees any turns that it still has. */
void desk_clear(struct desk *desk);

/* ---- For the loop; worker.h says what they do ---- */

void desk_give(struct desk *desk, struct turn *turn);
bool desk_withdraw(struct desk *desk, struct turn *turn);
void desk_recall(struct desk *desk, struct turn *turn);
void desk_cancel(struct desk *desk, struct turn *turn, int dead_end);
void desk_stop(struct desk *desk);
struct turn *desk_collect(struct desk *desk);
void desk_look(struct desk *desk, struct worker_view *view);
void desk_look_at(struct desk *desk, const struct turn *turn, struct turn_view *view);

/* ---- For the card's thread ---- */

/* A call on the device itself begins, which lasts until the next phase. */
void desk_begin_device_call(struct desk *desk);
void desk_set_phase(struct desk *desk, enum worker_phase phase);

/* The next turn if `suits` says that it may begin now, or NULL. */
struct turn *desk_take(struct desk *desk, bool (*suits)(const void *data, const struct turn *turn),
                       const void *data);

/* Gives a turn that is over to the loop, which frees it. */
void desk_hand_back(struct desk *desk, struct turn *turn);

/* Sleeps until there is news since the last wait, or for so many seconds, which may be INFINITY. */
void desk_wait(struct desk *desk, double seconds);

bool desk_is_stopping(struct desk *desk);
bool desk_wants_back(struct desk *desk, const struct turn *turn);
void desk_set_halt(struct desk *desk, bool halt);

/* Whether the turn's own thread has ended. It says so once. */
bool desk_thread_has_ended(struct desk *desk, struct turn *turn);

/* ---- For the thread that runs a turn ---- */

/* Marks the start of a call that may block, and so the end of the one before. Returns whether the
 * loop wants the turn back. */
bool desk_begin_call(struct desk *desk, struct turn *turn);

/* The turn makes no further call for now. */
void desk_stand_still(struct desk *desk, struct turn *turn);
void desk_end_thread(struct desk *desk, struct turn *turn);

bool desk_must_halt(struct desk *desk);
bool desk_is_worth_saving(struct desk *desk, const struct turn *turn);

/* Sets the turn's folder, and returns the one that it had. */
int desk_swap_folder(struct desk *desk, struct turn *turn, int dir);

/* The card's time that a turn in company has had: each has a part in proportion to its speed. */
double desk_card_seconds(struct desk *desk, struct turn *turn);

/* Shows the loop how far the turn has come, having filled in the view's share and first errors. */
void desk_publish(struct desk *desk, struct turn *turn, struct turn_view *view);

/* The device has failed, which stops all. Returns whether that is news. */
bool desk_fail(struct desk *desk, const struct error *err);
