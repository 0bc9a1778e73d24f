#include "daemon/cards/foreman.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/task.h"

/* Jobs that finish on the CPU still hold memory, so only a few may overlap the next. */
enum { ON_CPU_MAX = 2 };

/* How often those are asked whether they are done, if the card waits for them and if not. */
static const double idle_poll_seconds = 0.002, busy_poll_seconds = 0.02;

struct foreman {
    const struct workplace *place;
    struct turn_list turns; /* oldest first */

    /* As last counted. */
    size_t on_threads, on_cpu;
    size_t standing;    /* could share the card, but have no thread */
    struct turn *alone; /* the first that needs the card alone, or NULL */
};

/* ---- The thread of a job that shares the card ---- */

struct thread_setup {
    const struct workplace *place;
    struct turn *turn;
};

static bool shares_next_step(const struct turn *turn)
{
    return turn->purpose == TURN_IN_COMPANY && steps_need_card(turn) &&
           !steps_need_card_alone(turn);
}

static void share_card(void *data)
{
    const struct thread_setup *setup = data;
    struct desk *desk = setup->place->desk;
    struct turn *turn = setup->turn;
    steps_name_thread(setup->place->gpu_number);
    while (shares_next_step(turn) && (!desk_must_halt(desk) || desk_wants_back(desk, turn)))
        steps_take_one(setup->place, turn);
    desk_stand_still(desk, turn);
    desk_end_thread(desk, turn);
}

/* ---- The card's thread ---- */

static void start_thread(struct foreman *foreman, struct turn *turn)
{
    struct thread_setup *setup = memory_new(1, sizeof *setup);
    *setup = (struct thread_setup){foreman->place, turn};
    turn->thread = task_start(share_card, setup);
}

static void step_here(struct foreman *foreman, struct turn *turn)
{
    steps_take_one(foreman->place, turn);
    desk_stand_still(foreman->place->desk, turn);
}

/* Joins the threads that have ended, hands back the turns that are over, and counts the rest. */
static void take_stock(struct foreman *foreman)
{
    struct desk *desk = foreman->place->desk;
    foreman->on_threads = foreman->on_cpu = foreman->standing = 0;
    foreman->alone = NULL;
    for (struct turn *turn = TAILQ_FIRST(&foreman->turns), *next; turn; turn = next) {
        next = TAILQ_NEXT(turn, foreman_link);
        if (turn->thread && desk_thread_has_ended(desk, turn)) {
            free(task_join(turn->thread));
            turn->thread = NULL;
        }
        if (turn->thread) {
            foreman->on_threads++;
        } else if (turn->is_over) {
            TAILQ_REMOVE(&foreman->turns, turn, foreman_link);
            desk_hand_back(desk, turn);
        } else if (!steps_need_card(turn)) {
            foreman->on_cpu++;
        } else if (!steps_need_card_alone(turn)) {
            foreman->standing++;
        } else if (!foreman->alone || (turn->is_urgent && !foreman->alone->is_urgent)) {
            foreman->alone = turn;
        }
    }
}

static bool may_begin(const void *data, const struct turn *turn)
{
    const struct foreman *foreman = data;
    if (foreman->alone)
        return false;
    if (turn->purpose != TURN_ALONE)
        return true;
    if (foreman->on_threads || foreman->standing)
        return turn->is_urgent;
    return foreman->on_cpu <= ON_CPU_MAX;
}

/* Returns whether there was one. */
static bool take_next(struct foreman *foreman)
{
    struct turn *turn = desk_take(foreman->place->desk, may_begin, foreman);
    if (!turn)
        return false;
    TAILQ_INSERT_TAIL(&foreman->turns, turn, foreman_link);
    if (turn->purpose == TURN_FOR_SEATING)
        step_here(foreman, turn);
    return true;
}

/* Gives a thread or a step to each turn that can use one. Returns whether it did, but for the steps
 * that only found a job still waiting for the CPU. */
static bool attend_to_all(struct foreman *foreman)
{
    struct desk *desk = foreman->place->desk;
    bool has_acted = false;
    struct turn *turn;
    TAILQ_FOREACH (turn, &foreman->turns, foreman_link) {
        if (turn->thread)
            continue;
        const bool is_wanted_back = desk_wants_back(desk, turn);
        const bool has_card = turn == foreman->alone && !foreman->on_threads;
        if (shares_next_step(turn) && (!foreman->alone || is_wanted_back)) {
            start_thread(foreman, turn);
            foreman->on_threads++;
            has_acted = true;
        } else if (has_card || is_wanted_back || !steps_need_card(turn)) {
            step_here(foreman, turn);
            has_acted |= has_card || turn->is_over || steps_need_card(turn);
        }
    }
    return has_acted;
}

static double seconds_to_sleep(const struct foreman *foreman)
{
    if (!foreman->on_cpu)
        return INFINITY;
    return foreman->on_threads ? busy_poll_seconds : idle_poll_seconds;
}

void foreman_work(const struct workplace *place)
{
    struct foreman foreman = {place};
    TAILQ_INIT(&foreman.turns);
    for (;;) {
        take_stock(&foreman);
        if (TAILQ_EMPTY(&foreman.turns) && desk_is_stopping(place->desk))
            return;
        if (take_next(&foreman))
            continue;
        desk_set_halt(place->desk, foreman.alone != NULL);
        if (!attend_to_all(&foreman))
            desk_wait(place->desk, seconds_to_sleep(&foreman));
    }
}
