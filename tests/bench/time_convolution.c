/* Times a convolution as P-1 makes it, checks one output against a direct sum, and gives its
 * round-off beside that of as many squarings. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "gpu/polynomial/fold.h"
#include "gpu/residue/convolution.h"
#include "tests/support/numbers.h"
#include "tests/support/support.h"

struct trial {
    struct ring *ring;
    struct batch h, window;
    struct batch x, sums; /* full batches of residues */
};

static struct batch new_batch(struct ring *ring, size_t count)
{
    struct error err;
    struct batch x;
    assert_ok(batch_new(&x, ring, count, &err) == 0, &err);
    return x;
}

static double finish(const struct trial *trial)
{
    struct error err;
    assert_ok(ring_wait(trial->ring, &err) >= 0, &err);
    return clock_seconds();
}

static struct batch chunk_of(const struct trial *trial, struct batch m, size_t first)
{
    return batch_part(m, first, MIN(trial->x.count, m.count - first));
}

static void fill(const struct trial *trial, struct batch m)
{
    for (size_t first = 0; first < m.count; first += trial->x.count) {
        batch_square(trial->x, just(trial->x));
        batch_prepare(chunk_of(trial, m, first), just(trial->x));
    }
}

static double time_squaring(const struct trial *trial)
{
    enum { SQUARINGS = 200 };
    const double began = finish(trial);
    for (int i = 0; i < SQUARINGS; i++)
        batch_square(trial->x, just(trial->x));
    return (finish(trial) - began) / SQUARINGS / (double)trial->x.count;
}

/* The first output, in the first of the sums. */
static void sum_directly(const struct trial *trial, const struct sequence *a)
{
    struct batch window = trial->window;
    for (size_t s = 0; s < a->stretches; s++) {
        const struct batch h = stretch_members(&a->stretch[s], 0);
        for (size_t first = 0; first < h.count; first += trial->x.count) {
            const struct batch m = chunk_of(trial, h, first), x = batch_part(trial->x, 0, m.count);
            const struct batch sums = batch_part(trial->sums, 0, m.count);
            batch_restore(x, batch_part(window, first, m.count));
            batch_multiply_by(x, just(x), just(m));
            batch_add(sums, plus(sums, x));
        }
        window = batch_part(window, h.count, window.count - h.count);
    }
    fold_sum(trial->sums, 1);
}

static bool restores_rightly(const struct trial *trial, struct batch out)
{
    for (size_t first = 0; first < out.count; first += trial->x.count) {
        const struct batch m = chunk_of(trial, out, first);
        batch_restore(batch_part(trial->x, 0, m.count), m);
    }
    struct error err;
    const struct numbers found = numbers_new(2);
    batch_restore(batch_member(trial->x, 0), batch_member(out, 0));
    assert_ok(batch_get(found.at, batch_member(trial->x, 0), &err) == 0, &err);
    assert_ok(batch_get(found.at + 1, batch_member(trial->sums, 0), &err) == 0, &err);
    const bool is_right = mpz_cmp(found.at[0], found.at[1]) == 0;
    numbers_free(found);
    return is_right;
}

static struct trial open_trial(uint64_t p, size_t d, size_t length, enum transform_choice transform)
{
    struct error err;
    const struct ring_options options = {transform, .terms = convolution_terms(2 * d + 1),
                                         .batch = length};
    struct ring *ring = ring_open(test_device(), p, &options, &err);
    assert_ok(ring, &err);
    const struct numbers seeds = numbers_random(MIN(ring_full_batch(ring), length), p);
    const struct trial trial = {ring, new_batch(ring, d + 1), new_batch(ring, length),
                                numbers_as_residues(ring, seeds), new_batch(ring, seeds.count)};
    numbers_free(seeds);
    return trial;
}

int main(int argc, char **argv)
{
    const size_t d = argc > 3 ? strtoul(argv[2], NULL, 10) : 0;
    const size_t length = argc > 3 ? strtoul(argv[3], NULL, 10) : 0;
    if (length <= 2 * d) {
        fputs("usage: time_convolution EXPONENT D LENGTH [integer], where LENGTH > 2 D\n", stderr);
        return 2;
    }
    const struct trial trial = open_trial(strtoull(argv[1], NULL, 10), d, length,
                                          argc > 4 ? TRANSFORM_INTEGER : TRANSFORM_AUTO);
    const struct batch out = batch_part(trial.window, 0, length - 2 * d);
    const struct convolution convolution = {sequence_symmetric(trial.h), sequence_of(trial.window),
                                            sequence_of(out), .first = 2 * d};
    convolve(&convolution); /* of zeros, to build the kernel */
    fill(&trial, trial.h);
    fill(&trial, trial.window);
    const double squaring = time_squaring(&trial), of_squarings = ring_round_off(trial.ring);
    sum_directly(&trial, &convolution.a);

    const double began = finish(&trial);
    convolve(&convolution);
    const double seconds = finish(&trial) - began;
    const bool is_right = restores_rightly(&trial, out);
    finish(&trial);
    printf("M%s, d = %zu, L = %zu, %s: %s in %.1f ms; %.2f L squarings of %.3g us, where %.2f L "
           "was expected; round-off %.3f, and %.4f in squarings\n",
           argv[1], d, length, ring_describe(trial.ring), is_right ? "right" : "WRONG",
           1e3 * seconds, seconds / squaring / (double)length, 1e6 * squaring,
           convolution_cost(length) / (double)length, ring_round_off(trial.ring), of_squarings);
    ring_close(trial.ring);
    return !is_right;
}
