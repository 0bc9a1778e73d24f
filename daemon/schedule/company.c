#include "daemon/schedule/company.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/log.h"
#include "daemon/jobs/space.h"

/* So far along the queue a job looks for others of its size. */
enum { LOOK_MAX = 2048 };

/* Small convoys run side by side, so a test whose convoy has so many seats gains by the company of
 * any other within this ratio of its exponent. So may one whose seating is not yet known. */
enum { MANY_SEATS = 4, LIKE_RATIO = 2 };

/* A test so small that its convoy has this many seats would take a whole core for its launches. It
 * goes in convoy even by itself, as a convoy replays them. That is looked into for exponents in
 * this range; below it, a test is over before the kernels would be built. */
enum { LAUNCH_BOUND_SEATS = 8, LAUNCH_BOUND_FROM = 500000, LAUNCH_BOUND_TO = 6000000 };

/* The files that a job has open at most, and those that the rest of the daemon has. */
enum { FILES_PER_JOB = 5, OTHER_FILES = 256 };

size_t company_most_jobs(const struct cards *cards, const struct gpu *gpu)
{
    if (loop_now(cards->loop) < cards->no_company_until)
        return 1;
    size_t most = TESTS_AT_ONCE_MAX;
    if (gpu->config->tests_at_once != TESTS_AT_ONCE_AUTO)
        most = (size_t)gpu->config->tests_at_once;
    if (loop_now(cards->loop) < gpu->company_limit_until)
        most = MIN(most, gpu->company_limit);

    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    const rlim_t spare_files = files.rlim_cur - MIN(files.rlim_cur, OTHER_FILES);
    most = MIN(most, spare_files / FILES_PER_JOB / cards->count);
    return MAX(most, 1);
}

/* One that has failed here runs alone, so that the next failure is surely its own. */
static bool may_share(const struct cards *cards, const struct gpu *gpu, const struct job *job)
{
    if (!work_can_share_card(&job->line) || job->failed_once & cards_bit(cards, gpu))
        return false;
    if (gpu->config->tests_at_once != TESTS_AT_ONCE_AUTO)
        return true;
    return work_may_gain_by_company(&gpu->device.info, job->line.exponent);
}

/* By the setting, or by what is known; otherwise that has to be found. */
static struct booking look_up(const struct gpu *gpu, const struct job *job)
{
    if (gpu->config->tests_at_once != TESTS_AT_ONCE_AUTO) {
        const unsigned seats = (unsigned)gpu->config->tests_at_once;
        return (struct booking){TURN_IN_COMPANY, {.most_exponent = UINT64_MAX, .seats = seats}};
    }
    const struct seating *known = seatings_find(&gpu->seatings, job->line.exponent);
    if (!known)
        return (struct booking){TURN_FOR_SEATING};
    if (known->seats < 2)
        return (struct booking){TURN_ALONE};
    return (struct booking){TURN_IN_COMPANY, *known};
}

/* Whether it is in use, or soon will be, and would run the job if it had room. */
static bool is_rival(const struct cards *cards, const struct gpu *other, const struct job *job)
{
    return job->gpu == ANY_GPU && other->state <= GPU_READY && cards_allow(cards, other, job);
}

/* The jobs that the other GPUs need in order to have so many each. One that is busy with a job that
 * runs alone needs none. */
static size_t count_owed(const struct cards *cards, const struct gpu *gpu, const struct job *job,
                         size_t each)
{
    size_t owed = 0;
    for (const struct gpu *other = cards->gpus; other < cards->gpus + cards->count; other++) {
        const bool would_share = !other->job_count || gpu_has_company(other);
        if (other != gpu && other->job_count < each && would_share && is_rival(cards, other, job))
            owed += each - other->job_count;
    }
    return owed;
}

static bool needs_own_length(const struct seating *seating)
{
    return seating->seats > 0 && seating->seats < MANY_SEATS;
}

static bool are_alike(const struct job *job, const struct seating *seating, const struct job *other)
{
    const uint64_t p = job->line.exponent, q = other->line.exponent;
    if (seating_holds(seating, q))
        return true;
    return !needs_own_length(seating) && MAX(p, q) <= LIKE_RATIO * MIN(p, q);
}

/* Whether there would be room and time for both. */
static bool could_pair(const struct terms *terms, const struct gpu *gpu, const struct job *job,
                       const struct job *other)
{
    const struct cards *cards = terms->cards;
    if (!may_share(cards, gpu, other) || !terms->could_run(terms->data, gpu, other))
        return false;
    if (gpu_seconds_left(gpu, job) + gpu_seconds_left(gpu, other) > terms->seconds_to_work)
        return false;
    return space_fits_beside(cards->disk, other, space_wanted(cards->disk, job));
}

/* Whether a later job would be left to join this one, once the idle GPUs have each taken one. */
static bool would_be_joined(const struct terms *terms, const struct gpu *gpu, const struct job *job,
                            const struct seating *seating)
{
    if (terms->jobs_to_start < (job->runner ? 1 : 2))
        return false;
    size_t needed = 1 + count_owed(terms->cards, gpu, job, 1);
    const struct job *other = TAILQ_NEXT(job, link);
    for (size_t i = 0; other && i < LOOK_MAX && needed; other = TAILQ_NEXT(other, link), i++)
        if (are_alike(job, seating, other) && could_pair(terms, gpu, job, other))
            needed--;
    return needed == 0;
}

static struct booking book_if_it_shares(const struct cards *cards, const struct gpu *gpu,
                                        const struct job *job)
{
    if (!may_share(cards, gpu, job))
        return (struct booking){TURN_ALONE};
    return look_up(gpu, job);
}

static bool is_launch_bound(const struct job *job, const struct booking *booking)
{
    const uint64_t exponent = job->line.exponent;
    if (exponent < LAUNCH_BOUND_FROM || exponent > LAUNCH_BOUND_TO)
        return false;
    return booking->purpose == TURN_FOR_SEATING || booking->seating.seats >= LAUNCH_BOUND_SEATS;
}

struct booking company_found(const struct terms *terms, const struct gpu *gpu,
                             const struct job *job)
{
    const struct booking booking = book_if_it_shares(terms->cards, gpu, job);
    if (booking.purpose == TURN_ALONE || company_most_jobs(terms->cards, gpu) < 2)
        return (struct booking){TURN_ALONE};
    if (is_launch_bound(job, &booking) || would_be_joined(terms, gpu, job, &booking.seating))
        return booking;
    return (struct booking){TURN_ALONE};
}

void company_tell_of_small_disk(const struct cards *cards, struct gpu *gpu, const struct job *job)
{
    if (gpu->told_of_small_disk || !job_makes_proof(job))
        return;
    const size_t seats = MIN(gpu_seats(gpu, &job->line), company_most_jobs(cards, gpu));
    const uint64_t each = space_wanted(cards->disk, job);
    const size_t fitting = MAX(space_share(cards->disk) / each, 1);
    if (fitting >= MIN(seats, cards->queue->waiting_count))
        return;
    gpu->told_of_small_disk = true;
    log_warning("gpu %u: its share of the disk holds %s like M%" PRIu64 ", and it could run %zu at "
                "once with %s; free some space, or raise disk_limit",
                gpu->device.number, text_count(fitting, "test").chars, job->line.exponent, seats,
                text_size((double)(seats * each)).chars);
}

static struct convoy_tally *find_convoy(struct company *company, const struct seating *seating)
{
    for (size_t i = 0; i < company->convoy_count; i++)
        if (company->convoys[i].length == seating->length)
            return &company->convoys[i];
    return NULL;
}

/* A short queue cannot fill a convoy, and so leaves room for more of them. */
static size_t seats_to_keep(const struct company *company, const struct seating *seating)
{
    return MIN(seating->seats, company->terms->cards->queue->waiting_count);
}

static struct convoy_tally *count_member(struct company *company, const struct job *job,
                                         const struct seating *seating)
{
    struct convoy_tally *convoy = find_convoy(company, seating);
    if (!convoy) {
        convoy = &company->convoys[company->convoy_count++];
        *convoy = (struct convoy_tally){seating->length};
        company->seats += seats_to_keep(company, seating);
    }
    convoy->members++;
    company->memory += seating->memory_each;
    company->seconds_to_spare -= gpu_seconds_left(company->gpu, job);
    return convoy;
}

void company_begin(struct company *company, const struct terms *terms, const struct gpu *gpu)
{
    *company =
        (struct company){terms, gpu, terms->seconds_to_work, .is_closed = !gpu_has_company(gpu)};
    for (size_t i = 0; i < gpu->job_count && !company->is_closed; i++) {
        const struct job *job = gpu->jobs[i];
        company->is_closed = gpu_job_is_alone(job) || job->purpose == TURN_FOR_SEATING;
        company->disk += job->reserved;
        if (job->purpose == TURN_IN_COMPANY)
            count_member(company, job, &job->seating);
    }
}

void company_meet(struct company *company, const struct job *member)
{
    if (member->purpose == TURN_IN_COMPANY && !company->must_clear)
        find_convoy(company, &member->seating)->leads = true;
}

/* Whether the queue has jobs to spare, if every GPU is to have as many as this one. */
static bool is_fair(const struct company *company, const struct job *job)
{
    const struct cards *cards = company->terms->cards;
    size_t taken = 0;
    for (size_t i = 0; i < cards->count; i++)
        taken += cards->gpus[i].job_count;
    const size_t owed = count_owed(cards, company->gpu, job, company->gpu->job_count);
    return cards->queue->waiting_count > taken + owed;
}

static bool has_room(const struct company *company, const struct job *job,
                     const struct seating *seating)
{
    const struct gpu *gpu = company->gpu;
    const uint64_t memory = work_company_memory(&gpu->device.info, gpu->config->memory);
    if (company->memory + seating->memory_each > memory)
        return false;
    if (gpu_seconds_left(gpu, job) > company->seconds_to_spare)
        return false;
    return space_fits_beside(company->terms->cards->disk, job, company->disk);
}

/* A few full convoys finish more than many that are half empty. */
static bool may_start_convoy(const struct company *company, const struct job *job,
                             const struct seating *seating)
{
    if (company->has_passed_one ||
        company->seats + seats_to_keep(company, seating) > TESTS_AT_ONCE_MAX)
        return false;
    return !needs_own_length(seating) ||
           would_be_joined(company->terms, company->gpu, job, seating);
}

enum answer { JOINS, WAITS_FOR_SEAT, WAITS_FOR_CARD, STOPS_ALL };

static enum answer consider(struct company *company, const struct job *job,
                            const struct booking *booking)
{
    const struct seating *seating = &booking->seating;
    if (company->gpu->job_count >= company_most_jobs(company->terms->cards, company->gpu))
        return STOPS_ALL;
    if (booking->purpose == TURN_ALONE)
        return WAITS_FOR_CARD;

    const struct convoy_tally *convoy = NULL;
    if (booking->purpose == TURN_IN_COMPANY)
        convoy = find_convoy(company, seating);
    if (!convoy && !may_start_convoy(company, job, seating))
        return WAITS_FOR_CARD;
    if (convoy && (convoy->members >= seating->seats || (company->must_clear && !convoy->leads)))
        return WAITS_FOR_SEAT;
    if (!has_room(company, job, seating) || !is_fair(company, job))
        return STOPS_ALL;
    return JOINS;
}

bool company_invite(struct company *company, const struct job *job, struct booking *booking)
{
    *booking = book_if_it_shares(company->terms->cards, company->gpu, job);
    const enum answer answer = consider(company, job, booking);
    if (answer != JOINS) {
        company->has_passed_one = true;
        company->must_clear |= answer == WAITS_FOR_CARD;
        company->is_closed = answer == STOPS_ALL || job->rank || job_is_urgent(job);
        return false;
    }
    if (booking->purpose == TURN_FOR_SEATING) {
        company->is_closed = true;
        return true;
    }
    company->disk += space_wanted(company->terms->cards->disk, job);
    count_member(company, job, &booking->seating)->leads |= !company->must_clear;
    return true;
}
