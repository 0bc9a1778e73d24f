#include "gpu/checked/guard.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/field.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"

/* Failures in a row. Another length means other kernels, in case a compiler got these wrong, and
 * plain ones ask the least of the driver. */
enum { FAILURES_TO_LENGTHEN = 3, FAILURES_TO_GO_PLAIN = 4, FAILURES_TO_GIVE_UP = 5 };

void guard_save(const struct guard *guard, json_t *fields)
{
    const struct error_counts *errors = &guard->errors;
    json_object_update_new(fields, json_pack("{sI ss sb sI}", "min_length",
                                             (json_int_t)guard->kept.min_length, "min_length_field",
                                             guard->kept.field, "plain", guard->kept.plain,
                                             "inexact_before", (json_int_t)guard->inexact_before));
    json_object_set_new(fields, "errors",
                        json_pack("{si si si si si si}", "gerbicz", errors->gerbicz, "jacobi",
                                  errors->jacobi, "roundoff", errors->roundoff, "repeated",
                                  errors->repeated, "zeroed", errors->zeroed, "corrupt_state",
                                  errors->corrupt_state));
}

void guard_load(struct guard *guard, const json_t *fields)
{
    struct remedies *kept = &guard->kept;
    kept->min_length = field_integer(fields, "min_length");
    kept->plain = field_flag(fields, "plain");
    /* A length that names no arithmetic was stored before lengths did, when only FP64 had
     * round-off. */
    const char *field = json_string_value(json_object_get(fields, "min_length_field"));
    snprintf(kept->field, sizeof kept->field, "%s", field ? field : "FP64");
    guard->tried = *kept;
    guard->inexact_before = field_integer(fields, "inexact_before");

    const json_t *errors = json_object_get(fields, "errors");
    guard->errors = (struct error_counts){
        .gerbicz = field_integer(errors, "gerbicz"),
        .jacobi = field_integer(errors, "jacobi"),
        .roundoff = field_integer(errors, "roundoff"),
        .repeated = field_integer(errors, "repeated"),
        .zeroed = field_integer(errors, "zeroed"),
        .corrupt_state = field_integer(errors, "corrupt_state"),
    };
}

int guard_open(struct guard *guard, struct error *err)
{
    if (guard->ring)
        return 0;
    struct ring_options options = guard->options;
    options.min_length = guard->tried.min_length;
    options.min_length_field = *guard->tried.field ? guard->tried.field : NULL;
    options.plain = guard->tried.plain;
    guard->ring = ring_open(guard->device, guard->exponent, &options, err);
    if (!guard->ring)
        return -1;
    guard->length = ring_length(guard->ring);
    return 0;
}

void guard_close(struct guard *guard)
{
    for (size_t i = 0; i < guard->held_count; i++)
        *guard->held[i] = NULL;
    free(guard->held);
    guard->held = NULL;
    guard->held_count = 0;

    ring_close(guard->ring);
    guard->ring = NULL;
    guard->health = RING_SOUND;
}

int guard_hold(struct guard *guard, struct residue **x, struct error *err)
{
    if (*x)
        return 0;
    *x = residue_new(guard->ring, err);
    if (!*x)
        return -1;
    guard->held = memory_resize(guard->held, guard->held_count + 1, sizeof *guard->held);
    guard->held[guard->held_count++] = x;
    return 0;
}

void guard_release(struct guard *guard, struct residue **x)
{
    if (!*x)
        return;
    size_t i = 0;
    while (guard->held[i] != x)
        i++;
    guard->held[i] = guard->held[--guard->held_count];
    residue_free(*x);
    *x = NULL;
}

int guard_read_twice(struct guard *guard, mpz_t value, const struct residue *x, struct error *err)
{
    mpz_t again;
    mpz_init(again);
    int rc = residue_get(value, x, err);
    if (rc == 0)
        rc = residue_get(again, x, err);
    if (rc == 0 && mpz_cmp(value, again) != 0)
        guard->health = RING_CORRUPT;
    mpz_clear(again);
    return rc;
}

int guard_wait(struct guard *guard, struct error *err)
{
    int health = ring_wait(guard->ring, err);
    if (health < 0)
        return -1;
    guard->health = MAX(guard->health, (enum ring_health)health);
    guard->length = ring_length(guard->ring);
    return 0;
}

bool guard_is_suspect(const struct guard *guard)
{
    return guard->health == RING_INEXACT || guard->health == RING_CORRUPT;
}

bool guard_is_strained(const struct guard *guard)
{
    return guard->health == RING_STRAINED && !guard->at_longest;
}

static int reopen(struct guard *guard, struct error *err)
{
    guard_close(guard);
    return guard_open(guard, err);
}

static int lengthen(struct guard *guard, struct error *err)
{
    if (guard->length == 0 || guard->at_longest)
        return reopen(guard, err);

    /* Once two kinds of arithmetic have failed, the length counts in all, lest they take turns. */
    const struct remedies before = guard->tried;
    const char *field = ring_field(guard->ring);
    if (before.min_length && strcmp(before.field, field) != 0)
        field = "";
    snprintf(guard->tried.field, sizeof guard->tried.field, "%s", field);
    guard->tried.min_length = MAX(guard->length + 1, before.min_length);

    if (reopen(guard, err) == 0) {
        log_notice("M%" PRIu64 " moves to a longer transform, %s", guard->exponent,
                   ring_describe(guard->ring));
        return 0;
    }
    log_warning("M%" PRIu64 " cannot move to a longer transform: %s", guard->exponent, err->text);
    guard->at_longest = true;
    guard->tried = before;
    return guard_open(guard, err);
}

void guard_reach(struct guard *guard, uint64_t reached)
{
    if (reached >= guard->inexact_before)
        guard->inexact_before = 0;
}

int guard_pass(struct guard *guard, uint64_t reached, struct error *err)
{
    guard->failures = 0;
    guard_reach(guard, reached);
    if (guard_is_strained(guard) && lengthen(guard, err) < 0)
        return -1;

    /* Only now, lest a failing card leave the job on a slow transform for good. */
    guard->kept = guard->tried;
    return 0;
}

/* Returns what to say of it. */
static const char *count_fault(struct error_counts *errors, enum fault fault)
{
    const struct {
        unsigned *count;
        const char *text;
    } faults[] = {
        [FAULT_GERBICZ] = {&errors->gerbicz, "the Gerbicz check failed"},
        [FAULT_JACOBI] = {&errors->jacobi, "the Jacobi check failed"},
        [FAULT_ROUNDOFF] = {&errors->roundoff, "round-off went past its limit"},
        [FAULT_ZERO] = {&errors->zeroed, "a residue was zeroed"},
        [FAULT_MISMATCH] = {&errors->corrupt_state, "two runs disagreed"},
        [FAULT_MEMORY] = {&errors->corrupt_state, "a value changed in memory"},
        [FAULT_OFF_CURVE] = {&errors->corrupt_state, "a point left its curve"},
    };
    ++*faults[fault].count;
    return faults[fault].text;
}

int guard_fail(struct guard *guard, enum fault fault, uint64_t reached, struct error *err)
{
    if (guard->health == RING_INEXACT)
        fault = FAULT_ROUNDOFF;
    if (guard->health == RING_CORRUPT)
        fault = FAULT_MEMORY;
    const char *text = count_fault(&guard->errors, fault);

    /* Round-off that is the transform's fault, not the card's, comes back in the same work.
     * GIMPS counts the two as one that repeated. */
    bool repeats = fault == FAULT_ROUNDOFF && guard->inexact_before;
    if (repeats) {
        guard->errors.roundoff--;
        guard->errors.repeated++;
        guard->inexact_before = 0;
    } else if (fault == FAULT_ROUNDOFF) {
        guard->inexact_before = reached + 1;
    }

    if (++guard->failures >= FAILURES_TO_GIVE_UP)
        return error_set(err, ERROR_DEVICE, "%u checks in a row failed; at the last, %s",
                         guard->failures, text);
    log_warning("M%" PRIu64 ": %s by iteration %" PRIu64 "; going back to verified work",
                guard->exponent, text, reached);

    if (guard->failures == FAILURES_TO_GO_PLAIN && guard->length && !guard->tried.plain) {
        log_notice("M%" PRIu64 " moves to portable kernels", guard->exponent);
        guard->tried.plain = true;
    }
    if (repeats || guard->failures == FAILURES_TO_LENGTHEN)
        return lengthen(guard, err);

    /* The fault may lie in one of the ring's tables, where it would spoil every try. */
    return reopen(guard, err);
}

/* Seven eighths of what there was leaves some to whoever took the rest. */
uint64_t guard_less_memory(const struct guard *guard, uint64_t planned, uint64_t had)
{
    log_warning("M%" PRIu64 ": the device has room for only about %s; planning for less",
                guard->exponent, text_size((double)had).chars);
    const uint64_t most = MIN(had, planned);
    return most - most / 8;
}

uint64_t guard_gap_after(uint64_t lost)
{
    return MAX(lost / 4, 16);
}

uint64_t guard_gap_grown(uint64_t gap)
{
    return gap < RING_MAX_EXPONENT ? gap + gap / 4 : 0;
}
