#include "daemon/cards/desk.h"

#include <fcntl.h>
#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

/* A turn's share is its average over one or two of these, as its speed is. */
static const double recent_seconds = 60;

/* The weight of a turn that has no speed yet. It counts only among others that have none. */
static const double least_weight = 1e-6;

void desk_init(struct desk *desk, struct loop *loop)
{
    *desk = (struct desk){.loop = loop};
    pthread_mutex_init(&desk->lock, NULL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&desk->news_came, &attributes);
    pthread_condattr_destroy(&attributes);
    TAILQ_INIT(&desk->inbox);
    TAILQ_INIT(&desk->active);
    TAILQ_INIT(&desk->outbox);
}

void desk_clear(struct desk *desk)
{
    TAILQ_CONCAT(&desk->outbox, &desk->inbox, link);
    for (struct turn *turn; (turn = desk_collect(desk));)
        free(turn);
    pthread_cond_destroy(&desk->news_came);
    pthread_mutex_destroy(&desk->lock);
}

static void lock(struct desk *desk)
{
    pthread_mutex_lock(&desk->lock);
}

static void unlock(struct desk *desk)
{
    pthread_mutex_unlock(&desk->lock);
}

static void unlock_with_news(struct desk *desk)
{
    desk->has_news = true;
    pthread_cond_signal(&desk->news_came);
    unlock(desk);
}

static bool read_flag(struct desk *desk, const bool *flag)
{
    lock(desk);
    const bool value = *flag;
    unlock(desk);
    return value;
}

/* The room for findings is most of a view, and the loop looks at hundreds in each pass. */
static void copy_view(struct turn_view *to, const struct turn_view *from)
{
    const size_t used = from->findings.count * sizeof *from->findings.each;
    memcpy(to, from, offsetof(struct turn_view, findings.each) + used);
}

/* ---- For the loop ---- */

void desk_give(struct desk *desk, struct turn *turn)
{
    turn->setup.dir = -1;
    lock(desk);
    TAILQ_INSERT_TAIL(&desk->inbox, turn, link);
    unlock_with_news(desk);
}

bool desk_withdraw(struct desk *desk, struct turn *turn)
{
    lock(desk);
    if (turn->taken) {
        unlock(desk);
        return false;
    }
    TAILQ_REMOVE(&desk->inbox, turn, link);
    unlock_with_news(desk); /* the one behind it may be able to begin */
    free(turn);
    return true;
}

void desk_recall(struct desk *desk, struct turn *turn)
{
    lock(desk);
    turn->recalled = true;
    unlock_with_news(desk);
}

void desk_cancel(struct desk *desk, struct turn *turn, int dead_end)
{
    lock(desk);
    turn->cancelled = true;
    if (turn->setup.dir >= 0)
        dup3(dead_end, turn->setup.dir, O_CLOEXEC);
    unlock_with_news(desk);
}

void desk_stop(struct desk *desk)
{
    lock(desk);
    desk->stop = true;
    unlock_with_news(desk);
}

struct turn *desk_collect(struct desk *desk)
{
    lock(desk);
    struct turn *turn = TAILQ_FIRST(&desk->outbox);
    if (turn)
        TAILQ_REMOVE(&desk->outbox, turn, link);
    unlock(desk);
    return turn;
}

void desk_look(struct desk *desk, struct worker_view *view)
{
    lock(desk);
    *view = desk->view;
    view->call = desk->device_call;
    const struct turn *turn;
    TAILQ_FOREACH (turn, &desk->active, link) {
        view->has_work |= turn->is_open;
        if (turn->call && (!view->call || turn->call < view->call)) {
            view->call = turn->call;
            view->in_call = turn->job;
        }
    }
    unlock(desk);
}

void desk_look_at(struct desk *desk, const struct turn *turn, struct turn_view *view)
{
    lock(desk);
    copy_view(view, &turn->view);
    unlock(desk);
}

/* ---- For the card's thread ---- */

void desk_begin_device_call(struct desk *desk)
{
    lock(desk);
    desk->device_call = ++desk->calls;
    unlock(desk);
}

void desk_set_phase(struct desk *desk, enum worker_phase phase)
{
    lock(desk);
    desk->view.phase = phase;
    desk->device_call = 0;
    loop_changed(desk->loop); /* under the lock, as the loop frees a desk that has ended */
    unlock(desk);
}

struct turn *desk_take(struct desk *desk, bool (*suits)(const void *data, const struct turn *turn),
                       const void *data)
{
    lock(desk);
    struct turn *turn = TAILQ_FIRST(&desk->inbox);
    if (desk->stop || !turn || !suits(data, turn)) {
        unlock(desk);
        return NULL;
    }
    TAILQ_REMOVE(&desk->inbox, turn, link);
    TAILQ_INSERT_TAIL(&desk->active, turn, link);
    turn->taken = turn->view.begun = true;
    turn->view.share = 1;
    turn->time.weight = least_weight;
    unlock(desk);
    return turn;
}

void desk_hand_back(struct desk *desk, struct turn *turn)
{
    lock(desk);
    TAILQ_REMOVE(&desk->active, turn, link);
    TAILQ_INSERT_TAIL(&desk->outbox, turn, link);
    unlock(desk);
    loop_changed(desk->loop);
}

static struct timespec moment_after(double seconds)
{
    struct timespec moment;
    clock_gettime(CLOCK_MONOTONIC, &moment);
    const long long nanoseconds = moment.tv_nsec + (long long)(1e9 * seconds);
    moment.tv_sec += nanoseconds / 1000000000;
    moment.tv_nsec = nanoseconds % 1000000000;
    return moment;
}

void desk_wait(struct desk *desk, double seconds)
{
    lock(desk);
    if (!desk->has_news && isinf(seconds)) {
        pthread_cond_wait(&desk->news_came, &desk->lock);
    } else if (!desk->has_news) {
        const struct timespec deadline = moment_after(seconds);
        pthread_cond_timedwait(&desk->news_came, &desk->lock, &deadline);
    }
    desk->has_news = false;
    unlock(desk);
}

bool desk_is_stopping(struct desk *desk)
{
    return read_flag(desk, &desk->stop);
}

bool desk_wants_back(struct desk *desk, const struct turn *turn)
{
    lock(desk);
    const bool wants_back = desk->stop || turn->recalled || turn->cancelled;
    unlock(desk);
    return wants_back;
}

void desk_set_halt(struct desk *desk, bool halt)
{
    lock(desk);
    desk->halt = halt;
    unlock(desk);
}

bool desk_thread_has_ended(struct desk *desk, struct turn *turn)
{
    lock(desk);
    const bool has_ended = turn->thread_has_ended;
    turn->thread_has_ended = false;
    unlock(desk);
    return has_ended;
}

/* ---- For the thread that runs a turn ---- */

static void add_time(struct turn_time *time, double clock_seconds, double share)
{
    if (time->recent_clock_seconds > 2 * recent_seconds) {
        time->recent_clock_seconds /= 2;
        time->recent_seconds /= 2;
    }
    time->seconds += share * clock_seconds;
    time->recent_seconds += share * clock_seconds;
    time->recent_clock_seconds += clock_seconds;
}

static bool is_using_card(const struct turn *turn)
{
    return turn->call && !turn->view.on_cpu;
}

/* Call it before anything changes who uses the card, or with what weight. */
static void share_out_time(struct desk *desk)
{
    const double now = clock_seconds();
    double all_weights = 0;
    struct turn *turn;
    TAILQ_FOREACH (turn, &desk->active, link)
        if (is_using_card(turn))
            all_weights += turn->time.weight;
    TAILQ_FOREACH (turn, &desk->active, link)
        if (is_using_card(turn))
            add_time(&turn->time, now - desk->shared_until, turn->time.weight / all_weights);
    desk->shared_until = now;
}

bool desk_begin_call(struct desk *desk, struct turn *turn)
{
    lock(desk);
    if (!turn->call)
        share_out_time(desk);
    turn->call = ++desk->calls;
    unlock(desk);
    return desk_wants_back(desk, turn);
}

void desk_stand_still(struct desk *desk, struct turn *turn)
{
    lock(desk);
    share_out_time(desk);
    turn->call = 0;
    if (turn->is_over)
        turn->is_open = false;
    unlock(desk);
}

void desk_end_thread(struct desk *desk, struct turn *turn)
{
    lock(desk);
    turn->thread_has_ended = true;
    unlock_with_news(desk);
}

bool desk_must_halt(struct desk *desk)
{
    return read_flag(desk, &desk->halt);
}

bool desk_is_worth_saving(struct desk *desk, const struct turn *turn)
{
    return !read_flag(desk, &turn->cancelled) && !read_flag(desk, &desk->view.failed);
}

int desk_swap_folder(struct desk *desk, struct turn *turn, int dir)
{
    lock(desk);
    const int before = turn->setup.dir;
    turn->setup.dir = dir;
    unlock(desk);
    return before;
}

double desk_card_seconds(struct desk *desk, struct turn *turn)
{
    lock(desk);
    share_out_time(desk);
    const double seconds = turn->time.seconds;
    unlock(desk);
    return seconds;
}

static double share_of(const struct turn *turn, const struct turn_view *view)
{
    const struct turn_time *time = &turn->time;
    if (turn->purpose != TURN_IN_COMPANY || view->wants_card_alone || time->recent_seconds == 0)
        return 1;
    return time->recent_seconds / time->recent_clock_seconds;
}

void desk_publish(struct desk *desk, struct turn *turn, struct turn_view *view)
{
    const struct turn_view *before = &turn->view;
    const double microseconds = view->progress.us_per_iteration;
    lock(desk);
    share_out_time(desk);
    if (microseconds > 0)
        turn->time.weight = (double)turn->setup.line.exponent / microseconds;
    view->share = share_of(turn, view);
    view->first_errors = turn->is_open ? before->first_errors : view->progress.errors;
    const bool frees_device = view->on_cpu && !before->on_cpu;
    const bool has_found = view->findings.count > before->findings.count;
    copy_view(&turn->view, view);
    turn->is_open = true;
    unlock(desk);
    if (frees_device || has_found)
        loop_changed(desk->loop);
}

bool desk_fail(struct desk *desk, const struct error *err)
{
    lock(desk);
    const bool is_news = !desk->view.failed;
    if (is_news)
        desk->view.err = *err;
    desk->stop = desk->view.failed = true;
    unlock_with_news(desk);
    return is_news;
}
