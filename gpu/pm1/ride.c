/* The test computes x_k = 3^(2^k). Cut the exponent E into digits of w bits: then 3^E is the
 * product of x_k^d over the digits d, at k = 0, w, 2w ... Each x_k is multiplied into the bucket of
 * its digit, and at each check the buckets are folded into y and emptied.
 *
 * The buckets need no running product to check them. As the x_k that went in are evenly spaced,
 * from x_a up to just before x_b, their product P obeys P^(2^w) x_a = P x_b.
 *
 * A shifted test squares 3 2^t instead of 3. As p divides E, 2^(tE) = 1, and the shift is gone. */
#include "gpu/pm1/ride.h"

#include <math.h>
#include <stdlib.h>

#include "base/field.h"
#include "base/memory.h"

#define MAX_FOLD_SECONDS 1.5 /* a stop has to wait for one */
#define USUAL_CHECK_SECONDS 300.0

enum { MAX_WIDTH = 12 };
enum { RIDE_SNAPSHOT_NUMBER = 2 };         /* which of a checkpoint's numbers is the ride's */
enum { FIRST, SUM, TOTAL, TWIN, BUCKETS }; /* the registers */

struct ride {
    struct chain_rider rider; /* first, so that its address is the ride's */
    mpz_srcptr exponent;
    uint64_t fingerprint; /* of the exponent; until there is one, that of the loaded state */
    uint64_t resumed_at;
    enum ride_state state;

    /* At the chain's mark, y is 3 to the power of the exponent's lowest `taken` bits. */
    uint64_t taken;
    mpz_t y, folded;

    unsigned width;
    uint64_t next;
    struct guard *guard;
    struct residue *registers[BUCKETS + (1 << MAX_WIDTH)];
    bool filled[1 << MAX_WIDTH];
};

static double cheapest_width(unsigned *best, double bits, const struct costs *costs)
{
    double multiply = costs->prepare + costs->multiply_by, least = INFINITY;
    double folds = 1 + bits * costs->square / USUAL_CHECK_SECONDS;
    for (unsigned width = 1; width <= MAX_WIDTH; width++) {
        double fold = 3 * multiply * (1 << width);
        if (width > 1 && ((1u << width) > costs_room(costs, BUCKETS) || fold > MAX_FOLD_SECONDS))
            break;
        double seconds = bits / width * multiply + folds * fold;
        if (seconds < least) {
            least = seconds;
            *best = width;
        }
    }
    return least / costs->square;
}

double ride_cost(double bits, const struct costs *costs)
{
    unsigned width = 0;
    return cheapest_width(&width, bits, costs);
}

static uint64_t ride_next(struct chain_rider *rider)
{
    struct ride *ride = (struct ride *)rider;
    return ride->next < rider->end ? ride->next : UINT64_MAX;
}

static void ride_take(struct chain_rider *rider, const struct residue *x)
{
    struct ride *ride = (struct ride *)rider;
    unsigned digit = 0;
    for (unsigned i = 0; i < ride->width; i++)
        digit |= (unsigned)mpz_tstbit(ride->exponent, ride->next + i) << i;

    struct residue *bucket = ride->registers[BUCKETS + digit];
    if (ride->next == ride->taken)
        residue_copy(ride->registers[FIRST], x);
    if (ride->filled[digit])
        residue_multiply(bucket, bucket, x);
    else
        residue_copy(bucket, x);
    ride->filled[digit] = true;
    ride->next += ride->width;
}

/* SUM runs over the products of the buckets from d upwards, and TOTAL takes in each of those, which
 * raises bucket d to the power d. SUM ends as P. No identity covers TOTAL, so it has a TWIN. */
static void fold(struct ride *ride)
{
    struct residue **r = ride->registers;
    residue_set(r[TOTAL], ride->y);
    residue_set(r[TWIN], ride->y);
    bool begun = false;
    for (unsigned digit = 1u << ride->width; digit-- > 0;) {
        if (ride->filled[digit] && begun)
            residue_multiply(r[SUM], r[SUM], r[BUCKETS + digit]);
        else if (ride->filled[digit])
            residue_copy(r[SUM], r[BUCKETS + digit]);
        begun |= ride->filled[digit];
        if (begun && digit > 0) {
            residue_multiply(r[TOTAL], r[TOTAL], r[SUM]);
            residue_multiply(r[TWIN], r[TWIN], r[SUM]);
        }
    }
}

static int ride_verify(struct chain_rider *rider, const struct residue *x, uint64_t iteration,
                       struct error *err)
{
    struct ride *ride = (struct ride *)rider;
    struct residue **r = ride->registers;
    if (ride->next == ride->taken)
        return 1;
    fold(ride);
    int rc = chain_sides_agree(ride->folded, r[TOTAL], r[TWIN], err);
    if (rc <= 0)
        return rc;

    residue_square(r[TOTAL], r[SUM], ride->width);
    residue_multiply(r[TOTAL], r[TOTAL], r[FIRST]);
    residue_copy(r[TWIN], x);
    if (iteration < ride->next)
        residue_square(r[TWIN], r[TWIN], ride->next - iteration);
    residue_multiply(r[TWIN], r[TWIN], r[SUM]);
    mpz_t side;
    mpz_init(side);
    rc = chain_sides_agree(side, r[TOTAL], r[TWIN], err);
    mpz_clear(side);
    return rc;
}

static void release_registers(struct ride *ride, size_t first)
{
    for (size_t i = first; i < COUNT_OF(ride->registers); i++)
        guard_release(ride->guard, &ride->registers[i]);
}

static void end_ride(struct ride *ride, enum ride_state state)
{
    release_registers(ride, 0);
    ride->state = state;
    ride->rider.end = 0;
}

static void return_to_mark(struct ride *ride)
{
    ride->next = ride->taken;
    for (size_t digit = 0; digit < COUNT_OF(ride->filled); digit++)
        ride->filled[digit] = false;
    if (ride->state == RIDE_GOING && ride->taken >= ride->rider.end)
        end_ride(ride, RIDE_ARRIVED);
}

static void ride_commit(struct chain_rider *rider)
{
    struct ride *ride = (struct ride *)rider;
    if (ride->next != ride->taken)
        mpz_swap(ride->y, ride->folded);
    ride->taken = ride->next;
    return_to_mark(ride);
}

/* Short of memory, it settles for at most half of the buckets that there was room for. */
static int allocate(struct ride *ride, struct error *err)
{
    size_t count = 0, wanted = BUCKETS + (1u << ride->width);
    while (count < wanted && guard_hold(ride->guard, &ride->registers[count], err) == 0)
        count++;
    if (count == wanted)
        return 0;
    if (err->kind != ERROR_MEMORY)
        return -1;
    while (ride->width > 0 && BUCKETS + (2u << ride->width) > count)
        ride->width--;
    release_registers(ride, BUCKETS + (1u << ride->width));
    if (ride->width == 0)
        end_ride(ride, RIDE_MISSED);
    return 0;
}

static int ride_resume(struct chain_rider *rider, struct guard *guard, uint64_t iteration,
                       struct error *err)
{
    struct ride *ride = (struct ride *)rider;
    ride->guard = guard;
    ride->resumed_at = iteration;
    if (!ride->exponent)
        return 0;
    return_to_mark(ride);
    if (ride->state == RIDE_GOING && iteration > ride->taken)
        end_ride(ride, RIDE_MISSED);
    if (ride->state != RIDE_GOING || ride->registers[FIRST])
        return 0;
    return allocate(ride, err);
}

static void ride_save(const struct chain_rider *rider, struct snapshot *snapshot)
{
    const struct ride *ride = (const struct ride *)rider;
    if (ride->state == RIDE_MISSED || mpz_sgn(ride->y) == 0)
        return;
    json_object_set_new(snapshot->fields, "pm1",
                        json_pack("{sI sI}", "fingerprint", (json_int_t)ride->fingerprint, "taken",
                                  (json_int_t)ride->taken));
    mpz_set(snapshot->numbers[RIDE_SNAPSHOT_NUMBER], ride->y);
}

/* A part that is not this ride's is passed over. */
static void ride_load(struct chain_rider *rider, const struct snapshot *snapshot)
{
    struct ride *ride = (struct ride *)rider;
    const json_t *fields = json_object_get(snapshot->fields, "pm1");
    const uint64_t fingerprint = field_integer(fields, "fingerprint");
    if (mpz_sgn(snapshot->numbers[RIDE_SNAPSHOT_NUMBER]) == 0)
        return;
    if (ride->exponent && fingerprint != ride->fingerprint)
        return;
    ride->fingerprint = fingerprint;
    ride->taken = ride->next = field_integer(fields, "taken");
    mpz_set(ride->y, snapshot->numbers[RIDE_SNAPSHOT_NUMBER]);
}

struct ride *ride_new(void)
{
    struct ride *ride = memory_new(1, sizeof *ride);
    ride->rider = (struct chain_rider){
        .next = ride_next,
        .take = ride_take,
        .verify = ride_verify,
        .commit = ride_commit,
        .resume = ride_resume,
        .save = ride_save,
        .load = ride_load,
    };
    mpz_init_set_ui(ride->y, 1);
    mpz_init(ride->folded);
    return ride;
}

int ride_set_exponent(struct ride *ride, const mpz_t exponent, const struct costs *costs,
                      struct error *err)
{
    const uint64_t fingerprint = mpz_fdiv_ui(exponent, (1ul << 61) - 1);
    if (fingerprint != ride->fingerprint) { /* what it has loaded is another ride's */
        ride->taken = ride->next = 0;
        mpz_set_ui(ride->y, 1);
    }
    ride->exponent = exponent;
    ride->fingerprint = fingerprint;
    ride->rider.end = mpz_sizeinbase(exponent, 2);
    cheapest_width(&ride->width, (double)ride->rider.end, costs);
    if (!ride->guard) /* its chain has yet to start */
        return 0;
    return ride_resume(&ride->rider, ride->guard, ride->resumed_at, err);
}

void ride_free(struct ride *ride)
{
    if (ride)
        mpz_clears(ride->y, ride->folded, NULL);
    free(ride);
}

struct chain_rider *ride_rider(struct ride *ride)
{
    return &ride->rider;
}

enum ride_state ride_state(const struct ride *ride)
{
    return ride->state;
}

uint64_t ride_bits_taken(const struct ride *ride)
{
    return ride->next;
}

void ride_result(struct ride *ride, mpz_t y)
{
    mpz_swap(y, ride->y);
    mpz_set_ui(ride->y, 0);
}
