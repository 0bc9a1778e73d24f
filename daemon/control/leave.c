#include "daemon/control/leave.h"

#include <stdlib.h>

#include "base/log.h"
#include "daemon/control/remove.h"
#include "daemon/schedule/leaving.h"

/* The answer waits so long for the server to take what is given back. */
static const double patience_seconds = 10;

struct leaver {
    struct orders *orders;
    struct request *waiting;
};

static void answer_waiting(void *data)
{
    struct leaver *leaver = data;
    const struct scheduler *scheduler = leaver->orders->scheduler;
    const struct cards *cards = scheduler->cards;
    if (!leaver->waiting)
        return;
    struct holdings holdings = leaving_count(scheduler);
    bool is_sending = holdings.unsent || (!holdings.working && !holdings.is_settled);
    bool will_change = is_sending && config_delivers(cards->config) && !cards->loop->stopping;
    if (will_change && loop_now(cards->loop) < leaver->waiting->deadline)
        return;
    for (struct request *request; (request = leaver->waiting);) {
        leaver->waiting = request->next;
        request->reply = json_pack(
            "{sb sb sI sI sI sb}", "nothing_held", holdings.is_clear, "return_refused",
            holdings.is_return_refused, "working", (json_int_t)holdings.working, "unsent",
            (json_int_t)holdings.unsent, "refused", (json_int_t)cards->queue->refused_count,
            "has_user", *cards->config->user != '\0');
        request_arrive(request, NULL);
    }
}

static void leave(struct request *request, const struct id_list *given_back)
{
    struct leaver *leaver = request->context;
    struct scheduler *scheduler = leaver->orders->scheduler;
    struct cards *cards = scheduler->cards;
    if (!scheduler->leaving || given_back->count)
        log_notice("leaving: no more work is fetched; %s to give back",
                   text_count((long long)given_back->count, "job").chars);
    scheduler->leaving = true;
    scheduler->leaves_for_budget = false;
    orders_save(leaver->orders, request_arrive, request_await(request));
    for (size_t i = 0; i < given_back->count; i++) {
        struct job *job = queue_find(cards->queue, given_back->ids[i]);
        if (job && job_is_waiting(job))
            queue_give_back(cards->queue, job, request_arrive, request_await(request));
    }
    request->deadline = loop_now(cards->loop) + patience_seconds;
    request->next = leaver->waiting;
    leaver->waiting = request_await(request);
    loop_changed(cards->loop);
}

static void request_leave(struct request *request)
{
    const struct leaver *leaver = request->context;
    const struct cards *cards = leaver->orders->scheduler->cards;
    bool is_now = false;
    if (!request_read_flag(request, "now", &is_now))
        return;
    struct id_list ids = leaving_list(cards->queue, is_now);
    if (remove_is_allowed(request, cards, &ids))
        leave(request, &ids);
    free(ids.ids);
}

void leave_serve(struct server *server, struct orders *orders)
{
    static struct leaver leaver;
    leaver.orders = orders;
    server_register(server, "leave", " now force ", request_leave, &leaver);
    loop_watch(server->loop, answer_waiting, &leaver);
}
