/* Montgomery's arithmetic on x alone, mod n, with a GCD after every prime and every giant step. */
#include "gpu/ecm/splitter.h"

#include "gpu/ecm/suyama.h"
#include "gpu/number/primes.h"
#include "protocol/divisor.h"

/* Curve i has B1 = i B1_STEP. A longer n gets fewer curves, for the same time. */
enum { TRIAL_DIVISORS = 10000, MOST_CURVES = 800, B1_STEP = 50, B2_RATIO = 50 };
enum { STRIDE = 210, BABIES = STRIDE / 4 };

struct point {
    mpz_t x, z;
};

struct splitter {
    mpz_srcptr n;
    mpz_t a24, c24, s, t, u;
    struct point point, low, high, giant, next;
    struct point babies[BABIES]; /* 1, 3, 5, ... times the point */
};

static void multiply(const struct splitter *self, mpz_t x, const mpz_t a, const mpz_t b)
{
    mpz_mul(x, a, b);
    mpz_tdiv_r(x, x, self->n);
}

static void copy_point(struct point *to, const struct point *from)
{
    mpz_set(to->x, from->x);
    mpz_set(to->z, from->z);
}

static void double_point(struct splitter *self, struct point *twice, const struct point *p)
{
    mpz_add(self->s, p->x, p->z);
    mpz_sub(self->t, p->x, p->z);
    multiply(self, self->s, self->s, self->s);
    multiply(self, self->t, self->t, self->t);
    mpz_sub(self->u, self->s, self->t);
    multiply(self, self->t, self->t, self->c24);
    multiply(self, twice->x, self->s, self->t);
    mpz_addmul(self->t, self->u, self->a24);
    multiply(self, twice->z, self->t, self->u);
}

/* The sum may be any of the others. */
static void add_points(struct splitter *self, struct point *sum, const struct point *p,
                       const struct point *q, const struct point *difference)
{
    mpz_mul(self->s, p->x, q->x);
    mpz_submul(self->s, p->z, q->z);
    mpz_mul(self->t, p->x, q->z);
    mpz_submul(self->t, p->z, q->x);
    multiply(self, self->s, self->s, self->s);
    multiply(self, self->t, self->t, self->t);
    multiply(self, self->s, self->s, difference->z);
    multiply(self, sum->z, self->t, difference->x);
    mpz_swap(sum->x, self->s);
}

static void multiply_point(struct splitter *self, struct point *p, uint64_t k)
{
    copy_point(&self->low, p);
    double_point(self, &self->high, p);
    for (int bit = 62 - __builtin_clzll(k); bit >= 0; bit--) {
        struct point *doubled = k >> bit & 1 ? &self->high : &self->low;
        struct point *other = k >> bit & 1 ? &self->low : &self->high;
        add_points(self, other, other, doubled, p);
        double_point(self, doubled, doubled);
    }
    copy_point(p, &self->low);
}

static bool shares_factor(const struct splitter *self, mpz_t divisor, const mpz_t value)
{
    mpz_gcd(divisor, value, self->n);
    return mpz_cmp_ui(divisor, 1) > 0;
}

static bool first_stage(struct splitter *self, mpz_t divisor, uint64_t b1)
{
    bool found = false;
    struct primes *primes = primes_open(0, b1);
    for (uint64_t q = primes_next(primes); q && !found; q = primes_next(primes)) {
        for (uint64_t power = q; power <= b1 && !found; power *= q) {
            multiply_point(self, &self->point, q);
            found = shares_factor(self, divisor, self->point.z);
        }
    }
    primes_close(primes);
    return found;
}

static bool meets_a_baby(struct splitter *self, mpz_t divisor, const struct point *giant)
{
    mpz_set_ui(self->u, 1);
    for (unsigned i = 0; i < BABIES; i++) {
        const unsigned j = 2 * i + 1;
        if (j % 3 == 0 || j % 5 == 0 || j % 7 == 0)
            continue;
        mpz_mul(self->s, giant->x, self->babies[i].z);
        mpz_submul(self->s, giant->z, self->babies[i].x);
        multiply(self, self->u, self->u, self->s);
    }
    return shares_factor(self, divisor, self->u);
}

static bool second_stage(struct splitter *self, mpz_t divisor, uint64_t b2)
{
    struct point *babies = self->babies, *giant = &self->giant, *next = &self->next;
    copy_point(&babies[0], &self->point);
    double_point(self, next, &self->point);
    for (unsigned i = 1; i < BABIES; i++)
        add_points(self, &babies[i], &babies[i - 1], next, &babies[i > 1 ? i - 2 : 0]);

    multiply_point(self, &self->point, STRIDE);
    copy_point(giant, &self->point);
    double_point(self, next, giant);
    for (uint64_t at = STRIDE; at < b2; at += STRIDE) {
        if (meets_a_baby(self, divisor, giant))
            return true;
        add_points(self, giant, next, &self->point, giant);
        mpz_swap(giant->x, next->x);
        mpz_swap(giant->z, next->z);
    }
    return false;
}

static bool try_curves(struct splitter *self, mpz_t divisor)
{
    const uint64_t curves = 4 * MOST_CURVES / (mpz_size(self->n) + 1);
    for (uint64_t i = 1; i <= curves; i++) {
        suyama_curve(self->point.x, self->point.z, self->a24, self->c24, 5 + i);
        mpz_mod(self->a24, self->a24, self->n);
        mpz_mod(self->c24, self->c24, self->n);
        const uint64_t b1 = i * B1_STEP;
        if (!first_stage(self, divisor, b1) && !second_stage(self, divisor, B2_RATIO * b1))
            continue;
        if (mpz_cmp(divisor, self->n) != 0)
            return true;
    }
    return false;
}

/* The smallest primes come out of every curve at once. */
static bool try_divisors(mpz_t divisor, const mpz_t n, uint64_t p)
{
    /* Only a prime exponent's factors are all 2kp + 1. */
    const uint64_t step = exponent_is_prime(p) ? 2 * p : 2;
    for (uint64_t k = 1; k <= TRIAL_DIVISORS; k++) {
        mpz_set_ui(divisor, k * step + 1);
        if (mpz_divisible_p(n, divisor))
            return true;
    }
    return false;
}

static void for_each_number(struct splitter *self, void (*treat)(mpz_ptr number))
{
    mpz_ptr numbers[] = {self->a24,     self->c24,     self->s,       self->t,      self->u,
                         self->point.x, self->point.z, self->low.x,   self->low.z,  self->high.x,
                         self->high.z,  self->giant.x, self->giant.z, self->next.x, self->next.z};
    for (size_t i = 0; i < sizeof numbers / sizeof(mpz_ptr); i++)
        treat(numbers[i]);
    for (size_t i = 0; i < BABIES; i++) {
        treat(self->babies[i].x);
        treat(self->babies[i].z);
    }
}

bool splitter_find(mpz_t divisor, const mpz_t n, const void *exponent)
{
    if (try_divisors(divisor, n, *(const uint64_t *)exponent))
        return true;
    struct splitter self = {n};
    for_each_number(&self, mpz_init);
    const bool found = try_curves(&self, divisor);
    for_each_number(&self, mpz_clear);
    return found;
}
