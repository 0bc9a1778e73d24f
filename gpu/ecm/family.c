#include "gpu/ecm/family.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/random.h>

#include "gpu/ecm/suyama.h"
#include "gpu/number/numbers.h"
#include "gpu/residue/mersenne.h"

#define LEAST_SIGMA 6
#define SIGMA_LIMIT (UINT64_C(1) << 53)

/* Short names, for the formulas. */
#define MUL(a, b) calculator_product(c, a, b)
#define ADD(a, b) calculator_sum(c, a, b)
#define SUB(a, b) calculator_difference(c, a, b)
#define TIMES(k, a) calculator_multiple(c, k, a)
#define ADD_TIMES(a, k, b) calculator_add_multiple(c, a, k, b)

int family_draw(struct sigmas *sigmas, size_t count, struct error *err)
{
    uint64_t bits;
    if (getentropy(&bits, sizeof bits) < 0)
        return error_sys(err, errno, "draw a random sigma");
    const uint64_t first = LEAST_SIGMA + bits % (SIGMA_LIMIT - LEAST_SIGMA - count);
    *sigmas = (struct sigmas){CURVE_ATKIN_MORAIN, first, count};
    return 0;
}

bool family_is_twisted(enum curve_family family)
{
    return family == CURVE_SUYAMA;
}

/* As the program does that reproduces the family's finds: GMP-ECM, or Prime95. */
unsigned family_multiplier(enum curve_family family)
{
    return family == CURVE_SUYAMA ? 1 : 48;
}

/* Montgomery's (x : z) has y = Y / Z = (x - z) / (x + z), and d / a = (a24 - c24) / a24. Any x will
 * do for it, with the right a. With r = Z^2 - Y^2 and s = a24 r + c24 Y^2, x = 1 / s gives
 * a = a24 r s and d = (a24 - c24) r s, which are whole numbers, and short. */
static void twist_suyama(mpz_t *v, uint64_t sigma, uint64_t exponent)
{
    mpz_t x, z, a24, c24, r, s;
    mpz_inits(x, z, a24, c24, r, s, NULL);
    suyama_curve(x, z, a24, c24, sigma);
    mpz_sub(v[EDWARDS_Y], x, z);
    mpz_add(v[EDWARDS_X], x, z);
    mpz_mul(r, x, z);
    mpz_mul_ui(r, r, 4);
    mpz_mul(s, v[EDWARDS_Y], v[EDWARDS_Y]);
    mpz_mul(s, s, c24);
    mpz_addmul(s, a24, r);

    mpz_mul(v[EDWARDS_Y], v[EDWARDS_Y], s);
    mpz_mul(v[EDWARDS_Z], v[EDWARDS_X], s);
    mpz_mul(r, r, s);
    mpz_mul(v[EDWARDS_A], a24, r);
    mpz_set(v[EDWARDS_D_ABOVE], v[EDWARDS_A]);
    mpz_submul(v[EDWARDS_D_ABOVE], c24, r);
    mpz_set_ui(v[EDWARDS_D_BELOW], 1);

    for (size_t i = 0; i < EDWARDS_VALUES; i++)
        mersenne_reduce(v[i], exponent);
    mpz_clears(x, z, a24, c24, r, s, NULL);
}

/* A fault could give a sound point of another curve, so the point comes from one run and the curve
 * from a second. */
static void set_up_suyama(struct batch curves, uint64_t sigma, uint64_t exponent)
{
    mpz_t *values = numbers_make(EDWARDS_VALUES);
    twist_suyama(values, sigma, exponent);
    batch_set(curves, values);
    twist_suyama(values, sigma, exponent);
    batch_set(batch_part(curves, EDWARDS_X, EDWARDS_Z + 1), values);
    numbers_release(values, EDWARDS_VALUES);
}

/* Points (s / z, t / z) of t^2 = s^3 - 8 s - 32. Sigma times G = (12, 40) gives a curve. */
struct seeds {
    struct batch s, t, z;
};

static struct seeds seeds_part(struct seeds p, size_t first, size_t count)
{
    return (struct seeds){batch_part(p.s, first, count), batch_part(p.t, first, count),
                          batch_part(p.z, first, count)};
}

static void copy_seeds(struct seeds to, struct seeds from)
{
    batch_copy(to.s, from.s);
    batch_copy(to.t, from.t);
    batch_copy(to.z, from.z);
}

/* Bosma and Lenstra's law, which doubles as well as it adds. */
static void add_seeds(struct calculator *c, struct seeds sum, struct seeds p, struct seeds q)
{
    calculator_clear(c, sum.s.count);
    const struct batch ss = MUL(p.s, q.s), tt = MUL(p.t, q.t), zz = MUL(p.z, q.z);
    const struct batch st = ADD(MUL(p.s, q.t), MUL(p.t, q.s));
    const struct batch sz = ADD(MUL(p.s, q.z), MUL(p.z, q.s));
    const struct batch tz = ADD(MUL(p.t, q.z), MUL(p.z, q.t));
    const struct batch u = TIMES(8, ADD_TIMES(sz, 12, zz));
    const struct batch v = ADD_TIMES(TIMES(3, ss), -8, zz);
    const struct batch w = TIMES(8, ADD_TIMES(ADD_TIMES(ss, 12, sz), 8, zz));
    const struct batch more = ADD(tt, u), less = SUB(tt, u);
    batch_add(sum.s, plus(MUL(st, more), MUL(tz, w)));
    batch_add(sum.t, minus(MUL(less, more), MUL(v, w)));
    batch_add(sum.z, plus(MUL(tz, less), MUL(st, v)));
}

/* Seed i becomes (first + i) G. `step` starts as G, and is lost. */
static void multiply_seeds(struct calculator *c, struct seeds seeds, struct seeds step,
                           uint64_t first)
{
    const struct seeds head = seeds_part(seeds, 0, 1);
    copy_seeds(head, step);
    for (int bit = 62 - __builtin_clzll(first); bit >= 0; bit--) {
        add_seeds(c, head, head, head);
        if (first >> bit & 1)
            add_seeds(c, head, head, step);
    }
    for (size_t done = 1; done < seeds.s.count; done *= 2) {
        const size_t more = MIN(done, seeds.s.count - done);
        add_seeds(c, seeds_part(seeds, done, more), seeds_part(seeds, 0, more), step);
        add_seeds(c, step, step, step);
    }
}

/* Bernstein, Birkner, Lange and Peters, "ECM using Edwards curves", section 7:
 *     alpha = (s - 9) / (t + s + 16)      beta = 2 alpha (4 alpha + 1) / (8 alpha^2 - 1)
 *     e = 2 beta - 1                      d = (2 e^2 - 1) / e^4
 *     x = e (4 beta - 3) / (6 beta - 5)
 *     y = e (t^2 + 50 t - 2 s^3 + 27 s^2 - 104) / ((t + 3 s - 2) (t + s + 16))
 * Below, a name is its numerator. Beta and e have the same denominator. */
static void grow_curves(struct calculator *c, struct batch curves, struct seeds p)
{
    calculator_clear(c, p.s.count);
    const struct batch alpha = ADD_TIMES(p.s, -9, p.z);
    const struct batch alpha_below = ADD_TIMES(ADD(p.t, p.s), 16, p.z);
    const struct batch beta = TIMES(2, MUL(alpha, ADD_TIMES(alpha_below, 4, alpha)));
    const struct batch below = SUB(TIMES(8, MUL(alpha, alpha)), MUL(alpha_below, alpha_below));
    const struct batch e = SUB(TIMES(2, beta), below);

    const struct batch ee = MUL(e, e), below2 = MUL(below, below);
    batch_multiply(edwards_value(curves, EDWARDS_D_ABOVE), minus(TIMES(2, ee), below2),
                   just(below2));
    batch_square(edwards_value(curves, EDWARDS_D_BELOW), just(ee));
    batch_fill(edwards_value(curves, EDWARDS_A), 1);

    /* These are x / e and y / e. */
    const struct batch x = ADD_TIMES(TIMES(4, beta), -3, below);
    const struct batch x_below = ADD_TIMES(TIMES(6, beta), -5, below);
    const struct batch of_t = ADD_TIMES(MUL(p.t, ADD_TIMES(p.t, 50, p.z)), -104, MUL(p.z, p.z));
    const struct batch of_s = MUL(MUL(p.s, p.s), ADD_TIMES(TIMES(27, p.z), -2, p.s));
    const struct batch y = ADD(MUL(of_t, p.z), of_s);
    const struct batch y_below =
        MUL(MUL(ADD_TIMES(ADD_TIMES(p.t, 3, p.s), -2, p.z), alpha_below), p.z);

    batch_multiply(edwards_value(curves, EDWARDS_X), just(MUL(e, x)), just(y_below));
    batch_multiply(edwards_value(curves, EDWARDS_Y), just(MUL(e, y)), just(x_below));
    batch_multiply(edwards_value(curves, EDWARDS_Z), just(MUL(below, x_below)), just(y_below));
}

/* The seeds lie where the points will, and G where the rest of the first curve will. */
static int set_up_atkin_morain(struct batch curves, uint64_t first, struct ring *ring,
                               struct error *err)
{
    const struct seeds seeds = {edwards_value(curves, EDWARDS_X), edwards_value(curves, EDWARDS_Y),
                                edwards_value(curves, EDWARDS_Z)};
    const struct seeds rest = {edwards_value(curves, EDWARDS_D_ABOVE),
                               edwards_value(curves, EDWARDS_D_BELOW),
                               edwards_value(curves, EDWARDS_A)};
    struct calculator calculator;
    if (calculator_open(&calculator, ring, FAMILY_ROOMS, seeds.s.count, err) < 0)
        return -1;
    const struct seeds generator = seeds_part(rest, 0, 1);
    batch_fill(generator.s, 12);
    batch_fill(generator.t, 40);
    batch_fill(generator.z, 1);
    multiply_seeds(&calculator, seeds, generator, first);
    grow_curves(&calculator, curves, seeds);
    calculator_close(&calculator);
    return 0;
}

int family_set_up(struct batch curves, const struct sigmas *sigmas, struct ring *ring,
                  uint64_t exponent, struct error *err)
{
    if (sigmas->family == CURVE_ATKIN_MORAIN)
        return set_up_atkin_morain(curves, sigmas->first, ring, err);
    set_up_suyama(curves, sigmas->first, exponent);
    return 0;
}
