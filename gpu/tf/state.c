#include "gpu/tf/state.h"

#include <string.h>
#include <sys/param.h>

#include "gpu/tf/tf.h"

#define FIELDS "{sI si si si ss si s[iiii]}"

struct loading {
    struct tf_state *state;
    const struct workline *line;
};

struct tf_state tf_state_fresh(const struct workline *line)
{
    return (struct tf_state){.bits = line->bit_lo + 1};
}

struct tf_range tf_state_range(const struct tf_state *state, const struct workline *line)
{
    struct tf_range range = tf_level(line->exponent, state->bits);
    if (state->adopted.bit_lo < state->bits && state->bits <= state->adopted.bit_hi) {
        range.done_modulus = state->adopted.classes;
        range.done_count = state->adopted.count;
    }
    /* No proper factor is above a third of 2^p. */
    if (state->bits >= line->exponent)
        range.end_k = range.first_k;
    return range;
}

static bool is_sound(const struct tf_state *state, const struct workline *line)
{
    if (state->bits <= line->bit_lo || state->bits > line->bit_hi)
        return false;
    if (state->cursor.class > TF_CLASSES || state->cursor.index >> state->bits)
        return false;
    if (state->adopted.bit_hi == 0)
        return true;
    const unsigned classes = state->adopted.classes, count = state->adopted.count;
    return (classes == 420 || classes == TF_CLASSES) && 0 < count && count <= classes;
}

static int accept_snapshot(void *data, const struct snapshot *snapshot, struct error *err)
{
    const struct loading *loading = data;
    const struct workline *line = loading->line;
    struct tf_state state = {.cursor.index = wide_from_mpz(snapshot->numbers[0])};
    json_int_t exponent = 0;
    unsigned bit_lo = 0;
    const char *factors = NULL;
    const int rc = json_unpack(snapshot->fields, FIELDS, "exponent", &exponent, "bit_lo", &bit_lo,
                               "bits", &state.bits, "class", &state.cursor.class, "factors",
                               &factors, "faults", &state.faults, "adopted", &state.adopted.bit_lo,
                               &state.adopted.bit_hi, &state.adopted.classes, &state.adopted.count);
    const bool is_this_job = (uint64_t)exponent == line->exponent && bit_lo == line->bit_lo;
    if (rc < 0 || !is_this_job || !is_sound(&state, line))
        return error_set(err, ERROR_DAMAGED, "it does not describe this range");
    if (tf_factors_add_list(&state.factors, line, factors, err) < 0)
        return -1;
    *loading->state = state;
    return 0;
}

int tf_state_load(struct tf_state *state, const struct workline *line,
                  struct checkpoint *checkpoint, struct error *err)
{
    *state = tf_state_fresh(line);
    struct loading loading = {state, line};
    if (checkpoint_load(checkpoint, accept_snapshot, &loading, err) < 0)
        return -1;
    return 0;
}

int tf_state_save(const struct tf_state *state, const struct workline *line,
                  struct checkpoint *checkpoint, struct error *err)
{
    char factors[RESULT_FACTORS_MAX];
    tf_factors_format(&state->factors, factors);
    struct snapshot *snapshot = snapshot_new(
        json_pack(FIELDS, "exponent", (json_int_t)line->exponent, "bit_lo", line->bit_lo, "bits",
                  state->bits, "class", state->cursor.class, "factors", factors, "faults",
                  state->faults, "adopted", state->adopted.bit_lo, state->adopted.bit_hi,
                  state->adopted.classes, state->adopted.count));
    wide_to_mpz(snapshot->numbers[0], state->cursor.index);
    return checkpoint_save(checkpoint, snapshot, err);
}

static unsigned count_listed(const char *list)
{
    unsigned count = *list != '\0';
    for (; (list = strchr(list, ',')); list++)
        count++;
    return count;
}

int tf_adopt(int dir, const struct workline *line, const struct tf_foreign_state *foreign,
             struct error *err)
{
    struct tf_state state = tf_state_fresh(line);
    state.adopted.bit_lo = foreign->bit_lo;
    state.adopted.bit_hi = foreign->bit_hi;
    state.adopted.classes = foreign->classes;
    state.adopted.count = foreign->last_class + 1;
    if (MAX(foreign->bit_lo, line->bit_lo) >= MIN(foreign->bit_hi, line->bit_hi))
        return error_set(err, ERROR_INPUT, "its bit levels, %u to %u, are not the job's",
                         foreign->bit_lo, foreign->bit_hi);
    if (!is_sound(&state, line))
        return error_set(err, ERROR_INPUT, "there is no class %u of %u", foreign->last_class,
                         foreign->classes);
    if (count_listed(foreign->factors) != foreign->factor_count)
        return error_set(err, ERROR_INPUT, "it counts %u factors and lists %u",
                         foreign->factor_count, count_listed(foreign->factors));
    if (tf_factors_add_list(&state.factors, line, foreign->factors, err) < 0) {
        err->kind = ERROR_INPUT;
        return -1;
    }

    struct checkpoint checkpoint = {dir, TF_CHECKPOINT};
    if (tf_state_save(&state, line, &checkpoint, err) < 0)
        return -1;
    return checkpoint_flush(&checkpoint, err);
}
