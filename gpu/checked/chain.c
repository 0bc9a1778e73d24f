/* Let y_0 be the residue at the mark, and y_1 ... y_q those after each block of L squarings. Then
 * y_(i+1) = y_i^(2^L), and r <= L squarings after y_q comes the present x. With D = y_0 ...
 * y_(q-1),
 *
 *     D y_q x  =  y_0 (D^(2^(L-r)) y_q)^(2^r),
 *
 * as either side is y_0 y_1 ... y_q x. A wrong value anywhere breaks the equation, unless it is 0.
 * The check costs a multiplication for each block, and L squarings at the end.
 *
 * Where squarings are tripled, each block also multiplies by 3 to the power of its bits, so the
 * right side gains a factor of 3 to the sum of those. */
#include "gpu/checked/chain.h"

#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "gpu/residue/mersenne.h"

#define MULTIPLY_COST 1.7          /* in squarings */
#define MULTIPLY_COST_IN_CONVOY 10 /* as it is launched singly, between two runs in the convoy */
#define MAX_BLOCK_SECONDS 0.5      /* what a stop has to wait for */
#define FIRST_CHECK_SECONDS 15.0
#define SHORT_BLOCK_RATIO 4
#define CONVOY_WARM_UP 64 /* enough squarings in a row to go in convoy */

void mark_copy(struct mark *to, const struct mark *from)
{
    to->iteration = from->iteration;
    mpz_set(to->value, from->value);
}

void chain_init(struct chain *chain, struct guard *guard, double period)
{
    *chain = (struct chain){.guard = guard, .period = period};
    mpz_init(chain->verified.value);
}

void chain_rest(struct chain *chain)
{
    guard_release(chain->guard, &chain->x);
    guard_release(chain->guard, &chain->base);
    guard_release(chain->guard, &chain->product);
    guard_release(chain->guard, &chain->last);
    guard_release(chain->guard, &chain->scratch);
}

void chain_clear(struct chain *chain)
{
    chain_rest(chain);
    mpz_clear(chain->verified.value);
}

static uint64_t shift_now(const struct chain *chain)
{
    return mersenne_shift_after(chain->first_shift, chain->iteration, chain->guard->exponent);
}

/* A new ring takes them away. */
static bool has_registers(const struct chain *chain)
{
    return chain->scratch;
}

static int allocate(struct chain *chain, struct error *err)
{
    struct residue **registers[] = {&chain->x, &chain->base, &chain->product, &chain->last,
                                    &chain->scratch};
    for (size_t i = 0; i < COUNT_OF(registers); i++)
        if (guard_hold(chain->guard, registers[i], err) < 0)
            return -1;
    chain->pace = (struct pace){0};

    /* A kernel's first launch can be slow, and would spoil the pace. */
    residue_square(chain->scratch, chain->x, 2);
    if (chain->guard->options.in_convoy)
        residue_square(chain->scratch, chain->scratch, CONVOY_WARM_UP);
    residue_multiply(chain->scratch, chain->scratch, chain->x);
    return 0;
}

/* x and base each hold the mark's residue. An early check shows up a bad card or transform before
 * much is lost. */
static void begin_segment(struct chain *chain, bool checks_early)
{
    residue_copy(chain->last, chain->x);
    chain->last_at = chain->iteration;
    chain->has_short_blocks = false;
    chain->due_at =
        clock_seconds() + (checks_early ? fmin(chain->period, FIRST_CHECK_SECONDS) : chain->period);
}

static int return_to_mark(struct chain *chain, struct error *err)
{
    if (!has_registers(chain) && allocate(chain, err) < 0)
        return -1;
    chain->iteration = chain->verified.iteration;

    /* Two uploads, so that the check sees a fault in either. */
    mpz_t shifted;
    mpz_init_set(shifted, chain->verified.value);
    mersenne_shift(shifted, shift_now(chain), chain->guard->exponent);
    residue_set(chain->x, shifted);
    residue_set(chain->base, shifted);
    mpz_clear(shifted);

    begin_segment(chain, true);
    if (chain->rider && chain->rider->resume(chain->rider, chain->guard, chain->iteration, err) < 0)
        return -1;
    return guard_wait(chain->guard, err);
}

int chain_start(struct chain *chain, uint64_t iteration, const mpz_t value, struct error *err)
{
    chain->verified.iteration = iteration;
    mpz_set(chain->verified.value, value);
    return return_to_mark(chain, err);
}

static bool in_first_block(const struct chain *chain)
{
    return chain->last_at == chain->verified.iteration;
}

/* Checking n squarings costs L + MULTIPLY_COST n / L, which is least at this L. The first block
 * ends early if `end` is near, for with only one the check would just repeat the squarings. */
static uint64_t plan_block(const struct chain *chain, uint64_t end)
{
    double each = pace_seconds_each(&chain->pace);
    double n = fmin(chain->period / each, (double)chain->guard->exponent);
    if (chain->max_gap)
        n = fmin(n, (double)chain->max_gap);
    const double cost = chain->guard->options.in_convoy ? MULTIPLY_COST_IN_CONVOY : MULTIPLY_COST;
    double block = fmin(sqrt(cost * n), MAX_BLOCK_SECONDS / each);
    block = fmin(block, (double)(end - chain->last_at) / 2);
    return (uint64_t)fmax(block, fmax(1, (double)(chain->iteration - chain->last_at)));
}

/* The first squarings are timed with whatever else held up the card, and may seem a thousand times
 * too slow. Blocks that were planned from that can be changed only at a check, so one falls due. */
static void review_block(struct chain *chain, uint64_t end)
{
    if (!in_first_block(chain) && plan_block(chain, end) > SHORT_BLOCK_RATIO * chain->block)
        chain->has_short_blocks = true;
}

static void close_block(struct chain *chain)
{
    if (in_first_block(chain))
        residue_copy(chain->product, chain->last);
    else
        residue_multiply(chain->product, chain->product, chain->last);
    residue_copy(chain->last, chain->x);
    chain->last_at = chain->iteration;
}

/* Lets the rider take the present residue if it wants to, and returns the next that it wants. */
static uint64_t serve_rider(struct chain *chain)
{
    struct chain_rider *rider = chain->rider;
    if (!rider)
        return UINT64_MAX;
    if (rider->next(rider) == chain->iteration)
        rider->take(rider, chain->x);
    return rider->next(rider);
}

/* Squares x once for each bit of e from `top` - 1 down to `bottom`, tripling where that is set. */
static void square_by_bits(struct residue *x, const mpz_t e, uint64_t top, uint64_t bottom)
{
    while (top > bottom) {
        uint64_t zeros = 0;
        while (top - zeros > bottom && !mpz_tstbit(e, top - zeros - 1))
            zeros++;
        if (zeros) {
            residue_square(x, x, zeros);
            top -= zeros;
        } else {
            residue_square_triple(x, x);
            top--;
        }
    }
}

static void square_until(struct chain *chain, uint64_t next)
{
    if (chain->exponent) {
        uint64_t bits = mpz_sizeinbase(chain->exponent, 2);
        square_by_bits(chain->x, chain->exponent, bits - chain->iteration, bits - next);
    } else {
        residue_square(chain->x, chain->x, next - chain->iteration);
    }
    chain->iteration = next;
}

/* Where a run that may go as far as `limit` has to stop. */
static uint64_t next_stop(const struct chain *chain, uint64_t limit, double seconds)
{
    uint64_t stop = chain->iteration + pace_batch(&chain->pace, seconds);
    if (chain->max_gap)
        stop = MIN(stop, chain->verified.iteration + chain->max_gap);
    if (chain->rider && chain->rider->end > chain->iteration)
        stop = MIN(stop, chain->rider->end);
    return MIN(stop, limit);
}

int chain_run(struct chain *chain, uint64_t end, uint64_t pause, double seconds, struct error *err)
{
    if (!has_registers(chain) && return_to_mark(chain, err) < 0)
        return -1;
    double began = clock_seconds();
    uint64_t from = chain->iteration, stop = next_stop(chain, MIN(end, pause), seconds);
    if (in_first_block(chain))
        chain->block = plan_block(chain, end);

    while (chain->iteration < stop) {
        if (chain->iteration == chain->last_at + chain->block)
            close_block(chain);
        uint64_t wanted = serve_rider(chain), block_end = chain->last_at + chain->block;
        square_until(chain, MIN(stop, MIN(wanted, block_end)));
        /* A convoy's pace falls as others join it. */
        if (chain->guard->options.in_convoy && clock_seconds() > began + seconds)
            break;
    }
    if (guard_wait(chain->guard, err) < 0)
        return -1;
    if (!ring_was_tuning(chain->guard->ring))
        pace_record(&chain->pace, chain->iteration - from, clock_seconds() - began);
    review_block(chain, end);
    return 0;
}

int chain_peek(struct chain *chain, mpz_t value, struct error *err)
{
    double began = clock_seconds();
    int rc = residue_get(value, chain->x, err);
    pace_record(&chain->pace, 0, clock_seconds() - began);
    return rc;
}

int chain_peek_res64(struct chain *chain, uint64_t *res64, struct error *err)
{
    mpz_t value;
    mpz_init(value);
    int rc = guard_read_twice(chain->guard, value, chain->x, err);
    *res64 = mersenne_res64_unshifted(value, shift_now(chain), chain->guard->exponent);
    mpz_clear(value);
    return rc;
}

bool chain_check_is_due(const struct chain *chain)
{
    const struct guard *guard = chain->guard;
    if (chain->max_gap && chain->iteration >= chain->verified.iteration + chain->max_gap)
        return true;
    if (chain->rider && chain->rider->end == chain->iteration)
        return true;
    if (chain->has_short_blocks || clock_seconds() >= chain->due_at)
        return true;
    return guard_is_suspect(guard) || guard_is_strained(guard);
}

/* x = 3^s, where s is the sum of the exponent's blocks since the mark. */
static void raise_three_to_blocks(const struct chain *chain, struct residue *x)
{
    uint64_t bits = mpz_sizeinbase(chain->exponent, 2);
    mpz_t sum, block;
    mpz_inits(sum, block, NULL);
    for (uint64_t from = chain->verified.iteration; from < chain->iteration; from += chain->block) {
        uint64_t to = MIN(from + chain->block, chain->iteration);
        mpz_set_ui(block, 0);
        for (uint64_t bit = 0; bit < to - from; bit++)
            if (mpz_tstbit(chain->exponent, bits - to + bit))
                mpz_setbit(block, bit);
        mpz_add(sum, sum, block);
    }
    residue_set_ui(x, 1);
    square_by_bits(x, sum, mpz_sizeinbase(sum, 2), 0);
    mpz_clears(sum, block, NULL);
}

int chain_sides_agree(mpz_t value, const struct residue *left, const struct residue *right,
                      struct error *err)
{
    mpz_t other;
    mpz_init(other);
    int rc = residue_get(value, left, err);
    if (rc == 0)
        rc = residue_get(other, right, err);
    if (rc == 0 && mpz_sgn(other) == 0)
        mpz_set_ui(value, 0);
    if (rc == 0)
        rc = mpz_sgn(value) && mpz_cmp(value, other) == 0;
    mpz_clear(other);
    return rc;
}

/* Evaluates the equation above. The x in it is `held`, sent back from the host, so that the check
 * covers the very copy that will be stored. It stays in `base`, ready to be the next y_0. */
static int compare_sides(struct chain *chain, mpz_t held, enum fault *fault, struct error *err)
{
    struct residue *left = chain->product, *right = chain->scratch;
    uint64_t r = chain->iteration - chain->last_at;
    if (residue_get(held, chain->x, err) < 0)
        return -1;

    if (in_first_block(chain)) {
        residue_copy(left, chain->last);
        residue_copy(right, chain->last);
    } else {
        residue_copy(right, chain->product);
        if (r < chain->block)
            residue_square(right, right, chain->block - r);
        residue_multiply(right, right, chain->last);
        residue_multiply(left, chain->product, chain->last);
    }
    residue_square(right, right, r);
    residue_multiply(right, right, chain->base);
    if (chain->exponent) {
        raise_three_to_blocks(chain, chain->base);
        residue_multiply(right, right, chain->base);
    }
    residue_set(chain->base, held);
    residue_multiply(left, left, chain->base);

    mpz_t side;
    mpz_init(side);
    int rc = chain_sides_agree(side, left, right, err);
    *fault = mpz_sgn(side) ? FAULT_GERBICZ : FAULT_ZERO;
    mpz_clear(side);
    return rc;
}

/* The rider goes first, so that the chain's own check also sees a table that went wrong under it.
 */
static int verify(struct chain *chain, mpz_t held, enum fault *fault, struct error *err)
{
    int rc = 1;
    if (chain->rider)
        rc = chain->rider->verify(chain->rider, chain->x, chain->iteration, err);
    if (rc > 0)
        rc = compare_sides(chain, held, fault, err);
    if (rc < 0 || guard_wait(chain->guard, err) < 0)
        return -1;
    return rc > 0 && !guard_is_suspect(chain->guard);
}

static int move_mark(struct chain *chain, mpz_t held, struct error *err)
{
    struct guard *guard = chain->guard;
    mpz_swap(chain->verified.value, held);
    chain->verified.iteration = chain->iteration;
    if (chain->rider)
        chain->rider->commit(chain->rider);
    chain->max_gap = guard_gap_grown(chain->max_gap);

    if (guard_pass(guard, chain->iteration, err) < 0)
        return -1;
    if (has_registers(chain))
        begin_segment(chain, chain->has_short_blocks); /* that check saw few squarings */
    else if (return_to_mark(chain, err) < 0)
        return -1;
    return 1;
}

static int roll_back(struct chain *chain, enum fault fault, struct error *err)
{
    chain->max_gap = guard_gap_after(chain->iteration - chain->verified.iteration);
    if (guard_fail(chain->guard, fault, chain->iteration, err) < 0)
        return -1;
    return return_to_mark(chain, err);
}

int chain_check(struct chain *chain, struct error *err)
{
    if (chain->iteration == chain->verified.iteration)
        return 1;
    double began = clock_seconds();
    enum fault fault = FAULT_GERBICZ;
    mpz_t held;
    mpz_init(held);
    int rc = verify(chain, held, &fault, err);
    if (rc > 0)
        mersenne_shift(held, chain->guard->exponent - shift_now(chain), chain->guard->exponent);
    chain->check_seconds = clock_seconds() - began;
    if (rc > 0)
        rc = move_mark(chain, held, err);
    else if (rc == 0)
        rc = roll_back(chain, fault, err);
    mpz_clear(held);
    return rc;
}

int chain_advance(struct chain *chain, uint64_t end, double seconds, struct error *err)
{
    if (chain_run(chain, end, end, seconds, err) < 0)
        return -1;
    bool is_due = chain->iteration == end || chain_check_is_due(chain);
    if (is_due && chain_check(chain, err) < 0)
        return -1;
    return chain->verified.iteration == end;
}

double chain_seconds_each(const struct chain *chain)
{
    return pace_seconds_each(&chain->pace) * (1 + chain->check_seconds / chain->period);
}
