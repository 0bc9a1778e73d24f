#include "daemon/cards/gather.h"

#include <string.h>

static bool take(struct cards *cards, struct job *job, const struct turn_findings *findings)
{
    bool has_changed = false;
    for (size_t i = 0; i < findings->count; i++) {
        const struct work_finding *finding = &findings->each[i];
        json_t *line = job_result_line(cards->config, &job->line, &finding->result);
        has_changed |= job_take_finding(job, line, finding->is_final);
    }
    return has_changed;
}

/* It may err towards true, as padding is compared too. */
static bool has_changed_since(const struct turn_findings *now, const struct turn_findings *before)
{
    return now->count != before->count ||
           memcmp(now->each, before->each, now->count * sizeof *now->each) != 0;
}

/* The results of a job that is done wait for its turn to be collected, rather than go ahead. */
static bool look(struct cards *cards, struct job *job)
{
    struct turn_view view;
    worker_look_at(job->runner->worker, job->turn, &view);
    for (size_t i = 0; i < view.findings.count && view.is_done; i++)
        view.findings.each[i].is_final = false;
    struct turn_findings *taken = &job->turn->taken_findings;
    if (!has_changed_since(&view.findings, taken))
        return false;
    *taken = view.findings;
    return take(cards, job, &view.findings);
}

void gather_running(struct cards *cards, struct gpu *gpu)
{
    size_t i = 0;
    while (i < gpu->job_count && gpu->jobs[i]->begun) {
        struct job *job = gpu->jobs[i++];
        if (look(cards, job)) {
            queue_save_findings(cards->queue, job);
            i = 0; /* the list may have changed */
        }
    }
}

bool gather_turn(struct cards *cards, struct job *job, const struct turn *turn)
{
    return take(cards, job, &turn->view.findings);
}

void gather_and_cancel(struct cards *cards, struct job *job)
{
    struct gpu *gpu = job->runner;
    if (!gpu || cards_withdraw(cards, job))
        return;
    worker_cancel(gpu->worker, job->turn); /* first, so that no step begins after the look */
    struct turn_view view;
    worker_look_at(gpu->worker, job->turn, &view);
    if (view.progress.seems_prime) {
        queue_freeze(cards->queue, job);
        LIST_INSERT_HEAD(&gpu->awaiting, job, awaiting_link);
    }
    look(cards, job);
    cards_cancel(cards, job);
}

static struct job *find_awaiting(const struct gpu *gpu, uint64_t id)
{
    struct job *job = LIST_FIRST(&gpu->awaiting);
    while (job && job->id != id)
        job = LIST_NEXT(job, awaiting_link);
    return job;
}

static void stop_awaiting(struct cards *cards, struct job *job)
{
    LIST_REMOVE(job, awaiting_link);
    queue_thaw(cards->queue, job);
}

void gather_give_up(struct cards *cards, struct gpu *gpu)
{
    while (!LIST_EMPTY(&gpu->awaiting))
        stop_awaiting(cards, LIST_FIRST(&gpu->awaiting));
}

static bool is_unseen_answer(const struct turn *turn, const struct result *result)
{
    if (!*result->factors && kind_of(result->type)->outcome != OUTCOME_VERDICT)
        return false;
    for (size_t i = 0; i < turn->taken_findings.count; i++) {
        const struct result *taken = &turn->taken_findings.each[i].result;
        if (taken->type == result->type && strcmp(taken->factors, result->factors) == 0)
            return false;
    }
    return true;
}

/* The job is gone, with its proof and its assignment. */
static void add_orphan(struct cards *cards, const struct turn *turn, struct result result)
{
    struct workline line = turn->setup.line;
    *line.assignment_id = '\0';
    line.may_reserve = false;
    result.proof_power = 0;
    struct job *job = job_new(&line);
    job->origin = turn->job_id;
    job->is_local = turn->is_local;
    job_take_finding(job, job_result_line(cards->config, &line, &result), true);
    job_conclude(job);
    queue_add(cards->queue, &job, 1, NULL, NULL);
}

static void take_late(struct cards *cards, struct job *job, const struct result *result)
{
    if (!job_take_finding(job, job_result_line(cards->config, &job->line, result), false))
        return;
    if (job_is_waiting(job))
        queue_save_findings(cards->queue, job);
    else
        queue_finish_late(cards->queue, job);
}

void gather_cancelled(struct cards *cards, struct gpu *gpu, const struct turn *turn)
{
    struct job *awaiting = find_awaiting(gpu, turn->job_id);
    for (size_t i = 0; i < turn->view.findings.count; i++) {
        const struct result *result = &turn->view.findings.each[i].result;
        if (!is_unseen_answer(turn, result))
            continue;
        struct job *job = queue_find(cards->queue, turn->job_id);
        if (awaiting)
            take_late(cards, awaiting, result);
        else if (job && job_is_waiting(job))
            take_late(cards, job, result);
        else
            add_orphan(cards, turn, *result);
    }
    if (awaiting)
        stop_awaiting(cards, awaiting);
}
