#include "daemon/cards/steps.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "daemon/jobs/crash.h"

void steps_name_thread(unsigned gpu_number)
{
    const struct text name = text_printf("gpu %u", gpu_number);
    log_set_thread_name("%s", name.chars);
    pthread_setname_np(pthread_self(), name.chars);
}

bool steps_need_card(const struct turn *turn)
{
    return !turn->is_over && turn->state == WORK_RUNNING;
}

bool steps_need_card_alone(const struct turn *turn)
{
    if (!steps_need_card(turn) || turn->purpose == TURN_FOR_SEATING)
        return false;
    if (turn->purpose == TURN_ALONE)
        return true;
    if (!turn->work)
        return work_opens_alone(&turn->setup.line);
    return work_wants_card_alone(turn->work);
}

static double card_seconds(struct desk *desk, struct turn *turn)
{
    if (turn->purpose == TURN_ALONE)
        return clock_seconds() - turn->began;
    return desk_card_seconds(desk, turn);
}

static void publish(struct desk *desk, struct turn *turn)
{
    struct turn_view view = {
        .begun = true,
        .on_cpu = turn->state == WORK_WAITING,
        .wants_card_alone = turn->state == WORK_RUNNING && work_wants_card_alone(turn->work),
        .is_done = turn->state == WORK_DONE,
    };
    if (turn->has_stepped)
        view.seconds_working = card_seconds(desk, turn) - turn->first_step_seconds;
    work_progress(turn->work, &view.progress);
    view.findings.count = work_findings(turn->work, view.findings.each);
    desk_publish(desk, turn, &view);
}

/* All the jobs that share a device see it fail, and only the first has to answer for that. */
static enum turn_outcome note_failure(struct desk *desk, const struct turn *turn)
{
    if (turn->err.kind != ERROR_DEVICE || desk_fail(desk, &turn->err))
        return TURN_FAILED;
    return TURN_RETURNED;
}

static void end(struct desk *desk, struct turn *turn, enum turn_outcome outcome)
{
    if (outcome == TURN_FAILED)
        outcome = note_failure(desk, turn);
    work_close(turn->work);
    device_close(turn->channel);
    crash_set_folder(-1);
    const int dir = desk_swap_folder(desk, turn, -1);
    if (dir >= 0)
        close(dir);
    turn->outcome = outcome;
    turn->seconds = card_seconds(desk, turn);
    turn->is_over = true;
}

static void log_beginning(const struct workline *line, const struct work_progress *progress)
{
    struct text how = {"started"};
    if (progress->fraction >= 0.0005)
        how = text_printf("resumed at %.1f%%", 100 * progress->fraction);
    log_info("%s: %s%s%s", workline_describe(line).chars, how.chars, *progress->detail ? ", " : "",
             progress->detail);
}

/* Completes a copy of the turn's setup. Returns 1, or 0 if the turn is wanted back, or -1. */
static int prepare(const struct workplace *place, struct turn *turn, struct work_setup *setup)
{
    turn->began = clock_seconds();
    const int dir = state_open_running(place->state, turn->job_id, &turn->err);
    desk_swap_folder(place->desk, turn, dir);
    crash_set_folder(dir);
    if (desk_begin_call(place->desk, turn))
        return 0;
    if (dir < 0)
        return -1;

    *setup = turn->setup;
    setup->shelf = place->state->shelf;
    setup->device = place->device;
    if (turn->purpose != TURN_IN_COMPANY)
        return 1;
    crash_set_common_folder(place->state->dir);
    setup->device = turn->channel = device_open_channel(place->device, &turn->err);
    return turn->channel ? 1 : -1;
}

/* A failure is held against nobody: if the card is at fault, the job will find that out alone. */
static void find_seating(struct turn *turn, const struct work_setup *setup)
{
    struct seating *seating = &turn->seating;
    struct error err;
    const int rc = work_find_seating(setup, seating, &err);
    const struct text range = text_printf("exponents from %" PRIu64 " to %" PRIu64,
                                          seating->least_exponent, seating->most_exponent);
    if (rc < 0)
        log_warning("%s run one at a time, as several could not be timed: %s", range.chars,
                    err.text);
    else if (seating->seats > 1)
        log_info("%s run %u at once", range.chars, seating->seats);
}

static void begin(const struct workplace *place, struct turn *turn)
{
    struct work_setup setup;
    int rc = prepare(place, turn, &setup);
    if (rc > 0 && turn->purpose == TURN_FOR_SEATING) {
        find_seating(turn, &setup);
        rc = 0;
    }
    if (rc > 0)
        turn->work = work_open(&setup, &turn->err);
    if (!turn->work) {
        end(place->desk, turn, rc == 0 ? TURN_RETURNED : TURN_FAILED);
        return;
    }
    publish(place->desk, turn);
    turn->first_fraction = turn->view.progress.fraction;
    log_beginning(&setup.line, &turn->view.progress);
}

static void suspend(struct desk *desk, struct turn *turn)
{
    const bool worth_saving = desk_is_worth_saving(desk, turn);
    const bool has_failed = worth_saving && work_checkpoint(turn->work, &turn->err) < 0;
    publish(desk, turn);
    if (worth_saving && !has_failed)
        log_info("%s: saved at %.1f%%", workline_describe(&turn->setup.line).chars,
                 100 * work_fraction_saved(&turn->view.progress));
    end(desk, turn, has_failed ? TURN_FAILED : TURN_RETURNED);
}

static void advance(struct desk *desk, struct turn *turn)
{
    turn->state = work_advance(turn->work, &turn->err);
    if (!turn->has_stepped)
        turn->first_step_seconds = card_seconds(desk, turn);
    turn->has_stepped = true;
    publish(desk, turn);
    if (turn->state == WORK_DONE)
        end(desk, turn, TURN_DONE);
    else if (turn->state == WORK_FAILED)
        end(desk, turn, TURN_FAILED);
}

void steps_take_one(const struct workplace *place, struct turn *turn)
{
    crash_set_folder(turn->setup.dir);
    const bool is_wanted_back = desk_begin_call(place->desk, turn);
    if (!turn->work)
        begin(place, turn);
    else if (is_wanted_back)
        suspend(place->desk, turn);
    else
        advance(place->desk, turn);
    crash_set_folder(-1);
}
