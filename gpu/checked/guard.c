#include "gpu/checked/guard.h"

#include <inttypes.h>

#include "base/log.h"
#include "gpu/checked/checkpoint.h"

/* Failures in a row. Another length means other kernels, in case a compiler got these wrong, and
 * plain ones ask the least of the driver. */
enum { FAILURES_TO_LENGTHEN = 3, FAILURES_TO_GO_PLAIN = 4, FAILURES_TO_GIVE_UP = 5 };

void guard_save(const struct guard *guard, json_t *fields)
{
    const struct error_counts *errors = &guard->errors;
    json_object_set_new(fields, "min_length", json_integer((json_int_t)guard->proven_length));
    json_object_set_new(fields, "plain", json_boolean(guard->proven_plain));
    json_object_set_new(fields, "errors",
                        json_pack("{si si si si si}", "gerbicz", errors->gerbicz, "jacobi",
                                  errors->jacobi, "roundoff", errors->roundoff, "zeroed",
                                  errors->zeroed, "corrupt_state", errors->corrupt_state));
}

void guard_load(struct guard *guard, const json_t *fields)
{
    const json_t *errors = json_object_get(fields, "errors");
    guard->options.min_length = guard->proven_length = checkpoint_field(fields, "min_length");
    guard->options.plain = guard->proven_plain = json_is_true(json_object_get(fields, "plain"));
    guard->errors = (struct error_counts){
        .gerbicz = (unsigned)checkpoint_field(errors, "gerbicz"),
        .jacobi = (unsigned)checkpoint_field(errors, "jacobi"),
        .roundoff = (unsigned)checkpoint_field(errors, "roundoff"),
        .zeroed = (unsigned)checkpoint_field(errors, "zeroed"),
        .corrupt_state = (unsigned)checkpoint_field(errors, "corrupt_state"),
    };
}

int guard_open(struct guard *guard, struct error *err)
{
    if (!guard->ring) {
        guard->ring = ring_open(guard->device, guard->exponent, &guard->options, err);
        guard->ring_serial++;
    }
    return guard->ring ? 0 : -1;
}

void guard_close(struct guard *guard)
{
    ring_close(guard->ring);
    guard->ring = NULL;
}

int guard_wait(struct guard *guard, struct error *err)
{
    int health = ring_wait(guard->ring, err);
    if (health > (int)guard->health)
        guard->health = (enum ring_health)health;
    return health < 0 ? -1 : 0;
}

static int lengthen(struct guard *guard, struct error *err)
{
    uint64_t length = ring_length(guard->ring);
    if (length == 0 || guard->at_longest)
        return 0;

    /* The device may not have room for both rings. */
    guard_close(guard);
    guard->inexact_before = 0;
    guard->options.min_length = length + 1;
    if (guard_open(guard, err) == 0) {
        log_notice("M%" PRIu64 " moves to a longer transform, %s", guard->exponent,
                   ring_describe(guard->ring));
        return 0;
    }
    log_warning("M%" PRIu64 " cannot move to a longer transform: %s", guard->exponent, err->text);
    guard->at_longest = true;
    guard->options.min_length = length;
    return guard_open(guard, err);
}

static int go_plain(struct guard *guard, struct error *err)
{
    if (ring_length(guard->ring) == 0 || guard->options.plain)
        return 0;
    log_notice("M%" PRIu64 " moves to portable kernels", guard->exponent);
    guard_close(guard);
    guard->options.plain = true;
    return guard_open(guard, err);
}

bool guard_is_strained(const struct guard *guard)
{
    return guard->health == RING_STRAINED && !guard->at_longest;
}

int guard_pass(struct guard *guard, uint64_t position, struct error *err)
{
    bool strained = guard_is_strained(guard);
    guard->health = RING_SOUND;
    guard->failures = 0;
    if (position >= guard->inexact_before)
        guard->inexact_before = 0;
    if (strained && lengthen(guard, err) < 0)
        return -1;

    /* Only now, lest a failing card leave the job on a slow transform for good. */
    guard->proven_length = guard->options.min_length;
    guard->proven_plain = guard->options.plain;
    return 0;
}

int guard_fail(struct guard *guard, enum fault fault, uint64_t position, struct error *err)
{
    const struct {
        unsigned *count;
        const char *text;
    } faults[] = {
        [FAULT_GERBICZ] = {&guard->errors.gerbicz, "the Gerbicz check failed"},
        [FAULT_JACOBI] = {&guard->errors.jacobi, "the Jacobi check failed"},
        [FAULT_ROUNDOFF] = {&guard->errors.roundoff, "round-off went past its limit"},
        [FAULT_ZERO] = {&guard->errors.zeroed, "a residue was zeroed"},
        [FAULT_MISMATCH] = {&guard->errors.corrupt_state, "two runs or reads disagreed"},
    };
    if (guard->health == RING_INEXACT)
        fault = FAULT_ROUNDOFF;
    guard->health = RING_SOUND;
    ++*faults[fault].count;
    if (++guard->failures >= FAILURES_TO_GIVE_UP)
        return error_set(err, ERROR_DEVICE, "%u checks in a row failed; at the last, %s",
                         guard->failures, faults[fault].text);
    log_warning("M%" PRIu64 ": %s by iteration %" PRIu64 "; going back to verified work",
                guard->exponent, faults[fault].text, position);

    /* Round-off that is the transform's fault, not the card's, comes back at the same place. */
    bool repeated = fault == FAULT_ROUNDOFF && guard->inexact_before;
    if (fault == FAULT_ROUNDOFF)
        guard->inexact_before = position + 1;
    if (guard->failures == FAILURES_TO_GO_PLAIN)
        return go_plain(guard, err);
    return repeated || guard->failures == FAILURES_TO_LENGTHEN ? lengthen(guard, err) : 0;
}

uint64_t guard_gap_after(uint64_t lost)
{
    return lost > 64 ? lost / 4 : 16;
}

uint64_t guard_gap_grown(uint64_t stride)
{
    return stride < RING_MAX_EXPONENT ? stride + stride / 4 : 0;
}
