/* How a test plans its checks when its timings mislead it. */
#include "base/clock.h"
#include "gpu/residue/residue.h"
#include "tests/support/primality.h"

/* The clock moves only as squarings are made, or when the card is held up. */
static double now, next_delay;
static unsigned multiplications;

double __wrap_clock_seconds(void)
{
    return now;
}

void __real_residue_square(struct residue *, const struct residue *, uint64_t);
void __wrap_residue_square(struct residue *x, const struct residue *a, uint64_t n)
{
    __real_residue_square(x, a, n);
    now += next_delay + 1e-5 * (double)n;
    next_delay = 0;
}

void __real_residue_multiply(struct residue *, const struct residue *, const struct residue *);
void __wrap_residue_multiply(struct residue *x, const struct residue *a, const struct residue *b)
{
    __real_residue_multiply(x, a, b);
    multiplications++;
}

static unsigned count_multiplications(double first_delay)
{
    struct rig rig = rig_new("PRP=1,2,9697,-1");
    rig_open(&rig);
    next_delay = first_delay;
    multiplications = 0;
    const struct result result = rig_result(&rig);
    assert_int_equal(result.errors.gerbicz, 0);
    return multiplications;
}

static void a_slow_first_squaring_does_not_keep_the_blocks_short(void **state)
{
    const unsigned usual = count_multiplications(0);
    assert_in_range(count_multiplications(0.03), usual, 3 * usual);
    assert_in_range(count_multiplications(1), usual, 3 * usual);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_first_squaring_does_not_keep_the_blocks_short),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
