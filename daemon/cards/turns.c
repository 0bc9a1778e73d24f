#include "daemon/cards/turns.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/memory.h"
#include "daemon/cards/blame.h"
#include "daemon/cards/gather.h"
#include "gpu/number/gcd.h"

static const double first_log_seconds = 10;

/* A crash loses at most so much from the record of a job's time and energy. */
static const double cost_interval = 600;

/* Before this, a job's own estimate is mostly the cost of starting. */
static const double settling_seconds = 2;

/* A turn this long shows that neither the job nor the card fails every time. */
static const double sound_turn_seconds = 1800;

/* A job ends on the CPU with a GCD or a Jacobi symbol, which may take this many times the usual. */
static const double cpu_patience = 20;

/* Beyond what two exponents of about one size, or a warm day, would explain. */
static const double notable_slowdown = 1.2;

/* A job that has had more of the card than this has had no company to speak of. */
static const double lonely_share = 0.75;

/* With more jobs at work than this, one line in the log tells of them all. */
enum { LOGGED_JOBS_MAX = 4 };

/* `seconds` is how much of the card's time the turn has had. */
static void count_cost(const struct gpu *gpu, struct job *job, double seconds)
{
    job->cost.seconds += fmax(seconds - job->seconds_counted, 0);
    job->seconds_counted = fmax(seconds, job->seconds_counted);
    const struct text card = device_stable_id(&gpu->device);
    if (job->cost.card && strcmp(job->cost.card, card.chars) == 0)
        return;
    free(job->cost.card);
    job->cost.card = memory_printf("%s", card.chars);
}

static void save_cost_if_due(struct cards *cards, struct job *job)
{
    if (job->cost.seconds < job->cost_saved_at + cost_interval)
        return;
    job->cost_saved_at = job->cost.seconds;
    queue_save(cards->queue, job, NULL, NULL);
}

static void take_view(struct gpu *gpu, struct job *job, const struct turn_view *view)
{
    job->begun = view->begun;
    job->on_cpu = view->on_cpu;
    job->wants_card_alone = view->wants_card_alone;
    if (!*view->progress.stage)
        return;
    /* The errors that a job came with were another turn's. */
    unsigned errors =
        result_error_total(&view->progress.errors) - result_error_total(&view->first_errors);
    if (errors > job->errors_counted && errors <= result_error_total(&view->progress.errors)) {
        gpu->errors += errors - job->errors_counted;
        gpu->errors_ever += errors - job->errors_counted;
        job->cost.errors += errors - job->errors_counted;
        job->errors_counted = errors;
    }
    if (!job->progress)
        job->progress = memory_new(1, sizeof *job->progress);
    *job->progress = view->progress;
    job->share = view->share;
    job->progress->seconds_left *= view->share;
    job->progress->us_per_iteration *= view->share;
}

/* The comparison waits for a checkpoint interval of work, in which the kernels are tuned again. */
static void compare_drivers(struct cards *cards, struct gpu *gpu, double slowdown,
                            double turn_seconds)
{
    if (slowdown == 0 || gpu->busy_seconds + turn_seconds < cards->config->checkpoint_seconds)
        return;
    gpu->old_driver_speeds = (struct speeds){0};
    const struct text finding =
        text_printf("takes %.2f times as long as with the driver before", slowdown);
    if (slowdown > notable_slowdown)
        notice_set(cards->events->notices, text_printf("driver-%u", gpu->device.number).chars,
                   "With driver %s, work on GPU %u %s.", gpu->device.info.driver,
                   gpu->device.number, finding.chars);
    else
        log_notice("gpu %u: its work %s", gpu->device.number, finding.chars);
}

/* `seconds` is what the whole line takes of the card. */
static void learn_speed(struct cards *cards, struct gpu *gpu, const struct workline *line,
                        const struct turn_view *view, double seconds)
{
    if (view->progress.goes_on_from_kept)
        return;
    const enum speed_manner manner = view->share < lonely_share ? SPEED_IN_COMPANY : SPEED_ALONE;
    speeds_learn(&gpu->speeds, line, manner, seconds);
    const double slowdown = speeds_slowdown(&gpu->speeds, &gpu->old_driver_speeds, line, manner);
    compare_drivers(cards, gpu, slowdown, view->is_done ? 0 : view->seconds_working);
}

static bool did_whole_line(const struct turn *turn)
{
    for (size_t i = 0; i < turn->view.findings.count; i++)
        if (*turn->view.findings.each[i].result.factors)
            return false;
    return turn->first_fraction < 0.01;
}

static void end_turn(struct cards *cards, struct gpu *gpu, struct job *job, const struct turn *turn)
{
    if (turn->seating.seats) {
        seatings_learn(&gpu->seatings, &turn->seating);
        cards_release(cards, job);
        return;
    }
    take_view(gpu, job, &turn->view);
    count_cost(gpu, job, turn->seconds);
    if (turn->seconds > sound_turn_seconds) {
        job->failed_once = 0;
        gpu->failures_in_a_row = 0;
    }
    bool has_found = gather_turn(cards, job, turn);
    if (!job->keeps_place && turn->purpose != TURN_FOR_SEATING)
        queue_give_way(cards->queue, job);
    cards_release(cards, job);
    if (turn->outcome == TURN_DONE) {
        if (did_whole_line(turn))
            learn_speed(cards, gpu, &job->line, &turn->view, turn->seconds);
        gpu->failures_in_a_row = 0;
        gpu->jobs_done += !job_is_urgent(job);
        queue_finish(cards->queue, job);
        return;
    }
    if (turn->outcome == TURN_FAILED && !blame_company(cards, gpu, turn))
        blame_job(cards, gpu, job, &turn->err);
    if (has_found)
        queue_save_findings(cards->queue, job);
    else if (turn->outcome == TURN_RETURNED)
        queue_save(cards->queue, job, NULL, NULL);
}

void turns_collect(struct cards *cards, struct gpu *gpu)
{
    for (struct turn *turn; (turn = worker_collect(gpu->worker)); free(turn)) {
        gpu->busy_seconds += turn->seconds;
        if (turn->job)
            end_turn(cards, gpu, turn->job, turn);
        else
            gather_cancelled(cards, gpu, turn);
    }
}

static void log_progress(const struct gpu *gpu, const struct job *job)
{
    const struct work_progress *progress = job->progress;
    struct text position = text_printf("%s", progress->stage), residue = {""};
    if (progress->iterations)
        position = text_printf("%s iteration %" PRIu64 "/%" PRIu64, progress->stage,
                               progress->iteration, progress->iterations);
    if (progress->res64_iteration)
        residue = text_printf(", res64 %016" PRIX64 " at %" PRIu64, progress->res64,
                              progress->res64_iteration);
    struct text eta = {"unknown"};
    if (progress->seconds_left > 0)
        eta = text_duration(gpu_seconds_to_end(gpu, job));
    log_info("gpu %u: %s: %.2f%%, %s%s, %s, ETA %s", gpu->device.number,
             workline_describe(&job->line).chars, 100 * progress->fraction, position.chars,
             residue.chars,
             text_speed(progress->ghz_days_per_day, progress->us_per_iteration,
                        progress->stage2_us_per_prime, work_seconds_per_curve(progress))
                 .chars,
             eta.chars);
}

static void log_company(const struct gpu *gpu, struct job *const *working, size_t count)
{
    uint64_t least = UINT64_MAX, most = 0;
    double fractions = 0;
    for (size_t i = 0; i < count; i++) {
        least = MIN(least, working[i]->line.exponent);
        most = MAX(most, working[i]->line.exponent);
        if (working[i]->progress)
            fractions += working[i]->progress->fraction;
    }
    log_info("gpu %u: %zu jobs at once, M%" PRIu64 " to M%" PRIu64 ": %.1f%% on average, %s to go",
             gpu->device.number, count, least, most, 100 * fractions / (double)count,
             text_duration(gpu_load(gpu)).chars);
}

static void log_if_due(const struct cards *cards, struct gpu *gpu)
{
    struct job *working[GPU_JOBS_MAX], *current = gpu_current_job(gpu);
    if (!current || !current->progress || loop_now(cards->loop) < gpu->next_log)
        return;
    gpu->next_log = loop_now(cards->loop) + cards->config->log_seconds;
    const size_t count = gpu_working_jobs(gpu, working);
    if (count > LOGGED_JOBS_MAX)
        log_company(gpu, working, count);
    log_progress(gpu, current);
    for (size_t i = 1; i < count && count <= LOGGED_JOBS_MAX; i++)
        if (working[i]->progress)
            log_progress(gpu, working[i]);
}

/* Returns whether it has begun. */
static bool follow_job(struct cards *cards, struct gpu *gpu, struct job *job)
{
    const double now = loop_now(cards->loop);
    struct turn_view view;
    worker_look_at(gpu->worker, job->turn, &view);
    if (!view.begun)
        return false;
    if (!job->begun && (job->purpose == TURN_ALONE || job == gpu->jobs[0]))
        gpu->next_log = now + fmin(first_log_seconds, cards->config->log_seconds);
    if (!job->on_cpu)
        job->cpu_deadline =
            now + cards->config->hang_seconds + cpu_patience * gcd_seconds(job->line.exponent);
    take_view(gpu, job, &view);
    count_cost(gpu, job, view.seconds_working);
    save_cost_if_due(cards, job);

    const struct work_progress *at = job->progress;
    if (view.seconds_working > settling_seconds && at->seconds_left > 0 && at->fraction < 0.95 &&
        !view.on_cpu)
        learn_speed(cards, gpu, &job->line, &view, at->seconds_left / (1 - at->fraction));
    return true;
}

static void follow_jobs(struct cards *cards, struct gpu *gpu)
{
    for (size_t i = 0; i < gpu->job_count && gpu->jobs[i]->turn; i++)
        if (!follow_job(cards, gpu, gpu->jobs[i]))
            break;
    log_if_due(cards, gpu);
}

/* The worker still answers while such a job waits, so this is no fault of the card. */
static void take_back_overdue(struct cards *cards, struct gpu *gpu)
{
    for (size_t i = gpu->job_count; i-- > 0;) {
        struct job *job = gpu->jobs[i];
        if (!job->on_cpu || loop_now(cards->loop) <= job->cpu_deadline)
            continue;
        struct error err;
        error_set(&err, ERROR_SYSTEM, "its last step, on the CPU, does not end");
        cards_cancel(cards, job);
        blame_job(cards, gpu, job, &err);
    }
}

void turns_follow(struct cards *cards, struct gpu *gpu)
{
    follow_jobs(cards, gpu);
    gather_running(cards, gpu);
    take_back_overdue(cards, gpu);
}
