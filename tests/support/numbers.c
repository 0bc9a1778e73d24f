#include "tests/support/numbers.h"

#include <stdlib.h>

#include "base/memory.h"
#include "gpu/residue/mersenne.h"
#include "tests/support/support.h"

struct numbers numbers_new(size_t count)
{
    const struct numbers numbers = {memory_new(count, sizeof(mpz_t)), count};
    for (size_t i = 0; i < count; i++)
        mpz_init(numbers.at[i]);
    return numbers;
}

struct numbers numbers_random(size_t count, uint64_t p)
{
    static unsigned long calls;
    gmp_randstate_t seeded;
    gmp_randinit_default(seeded);
    gmp_randseed_ui(seeded, ++calls);
    const struct numbers numbers = numbers_new(count);
    for (size_t i = 0; i < count; i++) {
        mpz_urandomb(numbers.at[i], seeded, p);
        mersenne_reduce(numbers.at[i], p);
    }
    gmp_randclear(seeded);
    return numbers;
}

void numbers_free(struct numbers numbers)
{
    for (size_t i = 0; i < numbers.count; i++)
        mpz_clear(numbers.at[i]);
    free(numbers.at);
}

struct batch numbers_as_residues(struct ring *ring, struct numbers numbers)
{
    struct error err;
    struct batch x;
    assert_ok(batch_new(&x, ring, numbers.count, &err) == 0, &err);
    batch_set(x, numbers.at);
    return x;
}

struct batch numbers_as_multiplicands(struct ring *ring, struct numbers numbers)
{
    struct error err;
    struct batch x = numbers_as_residues(ring, numbers), m;
    assert_ok(batch_new(&m, ring, numbers.count, &err) == 0, &err);
    batch_prepare(m, just(x));
    batch_free(&x);
    return m;
}

void assert_batch_holds(struct batch x, mpz_t *expected)
{
    struct error err;
    const struct numbers found = numbers_new(x.count);
    assert_ok(batch_get(found.at, x, &err) == 0, &err);
    for (size_t i = 0; i < x.count; i++)
        if (mpz_cmp(found.at[i], expected[i]) != 0)
            fail_msg("member %zu of %zu is wrong", i, x.count);
    numbers_free(found);
}
