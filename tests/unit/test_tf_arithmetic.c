/* One step of each tester, at every size that it serves and at the edges of its bounds, as
 * docs/internals/trial-factoring-bounds.md states them. Each step must be congruent to GMP's, and
 * land within the bounds that the next one assumes. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "gpu/tf/build.h"
#include "tests/support/support.h"

enum { CASES = 4096 };
enum step { SQUARE, SQUARE_DOUBLED, LAST, FIRST, STEP_KINDS };

union packed {
    int32_t limb[4];
    struct {
        double half_hi, lo;
    } pure;
    struct {
        double half_hi;
        int32_t lo;
        uint32_t middle;
    } mixed;
};

struct trial {
    struct tf_constants constants;
    struct tf_run run; /* its length is the index of the candidate */
    union packed x;
    uint32_t step, is_one;
};

static const char trial_cl[] =
    "typedef struct { struct tf_constants constants; struct tf_run run;\n"
    "    union { Residue x; long room[2]; } u; uint step, is_one; } Trial;\n"
    "kernel void search(global Trial *trials) {\n"
    "    global Trial *t = trials + get_global_id(0);\n"
    "    Modulus f = candidate(origin_of(t->constants, t->run), t->run.length);\n"
    "    Residue x = t->step == 0 ? square(t->u.x, f, false, false)\n"
    "              : t->step == 1 ? square(t->u.x, f, true, false)\n"
    "              : t->step == 2 ? square(t->u.x, f, true, true)\n"
    "              : first_power(f, t->constants.powering.start);\n"
    "    t->is_one = may_end_at_one(t->u.x, f) && is_one(x, f);\n"
    "    t->u.x = x;\n"
    "}\n";

typedef __int128 int128_t;

/* How a tester holds a number, and which numbers it may hold. */
struct form {
    const struct tf_tester *tester;
    int128_t (*least)(int128_t f), (*most)(int128_t f);
    union packed (*pack)(int128_t x, unsigned bits);
    int128_t (*unpack)(union packed x, unsigned bits);
};

static gmp_randstate_t generator;

static int128_t below(int128_t limit)
{
    uint128_t high = gmp_urandomb_ui(generator, 62);
    return (int128_t)(high << 64 | gmp_urandomb_ui(generator, 64)) % limit;
}

/* Half the time within a random distance of an end. */
static int128_t between(int128_t least, int128_t most)
{
    int128_t span = most - least + 1, near = below((span >> below(100)) + 1) % span;
    return below(2) ? least + below(span) : below(2) ? least + near : most - near;
}

static int128_t one(int128_t f)
{
    return 1;
}

static int128_t integer_most(int128_t f)
{
    return 2 * f - 1;
}

static int128_t bipartite_most(int128_t f)
{
    return 14 * f / 10;
}

static int128_t bipartite_least(int128_t f)
{
    return -bipartite_most(f);
}

/* The top limb has the sign. */
static union packed pack_limbs(int128_t x, unsigned limbs)
{
    union packed packed = {0};
    for (unsigned i = 0; i < limbs - 1; i++)
        packed.limb[i] = (int32_t)(x >> i * TF_LIMB_BITS & ((1 << TF_LIMB_BITS) - 1));
    packed.limb[limbs - 1] = (int32_t)(x >> (limbs - 1) * TF_LIMB_BITS);
    return packed;
}

static int128_t unpack_limbs(union packed x, unsigned limbs)
{
    int128_t sum = x.limb[limbs - 1];
    for (unsigned i = limbs - 1; i-- > 0;) {
        assert_true(x.limb[i] >> TF_LIMB_BITS == 0);
        sum = sum * (1 << TF_LIMB_BITS) + x.limb[i];
    }
    return sum;
}

static union packed narrow_pack(int128_t x, unsigned bits)
{
    return pack_limbs(x, 3);
}

static int128_t narrow_unpack(union packed x, unsigned bits)
{
    return unpack_limbs(x, 3);
}

static union packed wide_pack(int128_t x, unsigned bits)
{
    return pack_limbs(x, 4);
}

static int128_t wide_unpack(union packed x, unsigned bits)
{
    return unpack_limbs(x, 4);
}

static int128_t mixed_most(int128_t f)
{
    return 101 * (f + ((int128_t)1 << 63)) / 100;
}

static int128_t mixed_least(int128_t f)
{
    return -mixed_most(f);
}

static union packed mixed_pack(int128_t x, unsigned bits)
{
    int128_t hi = x - (int32_t)x;
    return (union packed){.mixed = {(double)hi / 2, (int32_t)x, hi >> 32}};
}

static int128_t mixed_unpack(union packed x, unsigned bits)
{
    int128_t hi = (int128_t)(2 * x.mixed.half_hi);
    assert_true((uint64_t)hi == (uint64_t)x.mixed.middle << 32);
    return hi + x.mixed.lo;
}

static int128_t pure_most(int128_t f)
{
    return 137 * f / 100;
}

static int128_t pure_least(int128_t f)
{
    return -pure_most(f);
}

static union packed pure_pack(int128_t x, unsigned bits)
{
    int128_t unit = (int128_t)1 << (bits - 48), lo = (x & (unit - 1)) + (below(4) - 2) * unit;
    return (union packed){.pure = {(double)(x - lo) / 2, (double)lo}};
}

static int128_t pure_unpack(union packed x, unsigned bits)
{
    double unit = exp2(bits - 48), hi = 2 * x.pure.half_hi, lo = x.pure.lo;
    assert_true(fmod(hi, unit) == 0 && fmod(lo, 1) == 0 && fabs(lo) <= 2 * unit);
    return (int128_t)hi + (int128_t)lo;
}

static void set_signed(mpz_t to, int128_t from)
{
    wide_to_mpz(to, from < 0 ? -from : from);
    if (from < 0)
        mpz_neg(to, to);
}

/* a b 2^shift mod f. */
static int128_t product(int128_t a, int128_t b, int shift, int128_t f)
{
    mpz_t x, y, modulus, power;
    mpz_inits(x, y, modulus, NULL);
    mpz_init_set_si(power, shift);
    set_signed(modulus, f);
    mpz_set_ui(x, 2);
    mpz_powm(x, x, power, modulus);
    set_signed(y, a);
    mpz_mul(x, x, y);
    set_signed(y, b);
    mpz_mul(x, x, y);
    mpz_mod(x, x, modulus);
    int128_t result = (int128_t)wide_from_mpz(x);
    mpz_clears(x, y, modulus, power, NULL);
    return result;
}

struct input {
    int128_t f, x;
};

/* Half the low words are those that make lo, and its square, largest. */
static struct input any_input(const struct form *form, unsigned bits)
{
    int128_t half = (int128_t)1 << (bits - 1), f = between(half, 2 * half - 1) | 1;
    int128_t x = between(form->least(f), form->most(f));
    int128_t mask = INT32_MAX;
    if (form->pack == pure_pack)
        mask = (half >> 47) - 1;
    if (form->tester->arithmetic == TRANSFORM_INTEGER)
        mask = ((int128_t)1 << 2 * TF_LIMB_BITS) - 1;
    int128_t edge = below(2) ? x : below(2) ? x | mask : x & ~mask;
    return (struct input){f, form->least(f) <= edge && edge <= form->most(f) ? edge : x};
}

/* f = 2 a^2 - 1 and x = a R^(1/2), or another of its forms, so that the last step gives 1. */
static struct input root_input(const struct form *form, unsigned bits)
{
    int128_t a = between((int128_t)exp2(bits / 2.0 - 1) + 2, (int128_t)exp2(bits / 2.0 - 0.5) - 1);
    int128_t f = 2 * a * a - 1;
    int128_t x = product(a, below(2) ? 1 : -1, (int)form->tester->montgomery_bits / 2, f);
    return (struct input){f, x + f * between((form->least(f) - x) / f, (form->most(f) - x) / f)};
}

static struct trial make_trial(const struct form *form, struct input in, unsigned bits,
                               enum step step)
{
    const struct tf_tester *tester = form->tester;
    uint64_t stride = tf_stride(between(3, TF_MAX_EXPONENT));
    int128_t room = (in.f - ((int128_t)1 << (bits - 1))) / stride;
    uint32_t index = between(0, room < UINT32_MAX ? room : UINT32_MAX);
    uint128_t first = in.f - (int128_t)index * stride;
    int128_t top = (int)bits + tester->start_excess;
    uint32_t start = between(top / 2, top);
    if (tester->arithmetic == TRANSFORM_INTEGER)
        start = between(0, (tester->montgomery_bits + tester->start_shift) / 2 - 1);
    return (struct trial){
        {.stride = stride, .bits = bits, .powering.start = start},
        {{first, first >> 32, first >> 64}, index},
        form->pack(in.x, bits),
        step,
    };
}

static void check_trial(const struct form *form, struct input in, const struct trial *trial)
{
    const unsigned bits = trial->constants.bits;
    const int montgomery = (int)form->tester->montgomery_bits;
    const int start = (int)trial->constants.powering.start - (int)form->tester->start_shift;
    int128_t y = form->unpack(trial->x, bits);
    int128_t due = trial->step == FIRST
                       ? product(1, 1, start, in.f)
                       : product(in.x, in.x, (trial->step != SQUARE) - montgomery, in.f);
    bool may_be_large = trial->step == FIRST && montgomery && !form->tester->start_shift;
    if ((y - due) % in.f || y < form->least(in.f) || (y > form->most(in.f) && !may_be_large) ||
        (trial->step == LAST && trial->is_one != (due == 1)))
        fail_msg("%s, %u bits, step %u: f = %.17g, x = %.17g", form->tester->name, bits,
                 trial->step, (double)in.f, (double)in.x);
}

static void run_trials(struct kernel *kernel, struct trial *trials)
{
    struct launcher *launcher = test_device()->opencl;
    struct error err;
    const size_t threads = 64, size = CASES * sizeof *trials;
    struct buffer *buffer = launcher->allocate(launcher, size, trials, &err);
    assert_ok(buffer, &err);
    const struct launch launch = {kernel, CASES / threads, threads, &BUFFER(buffer), 1};
    assert_ok(launcher->launch(launcher, &launch, &err) == 0, &err);
    assert_ok(launcher->read(launcher, trials, buffer, size, &err) == 0, &err);
    launcher->release(launcher, buffer);
}

/* The tester's own sources, with ours in place of the search. */
static struct kernel *build_kernel(struct tf_tester tester)
{
    size_t last = 0;
    while (tester.sources[last + 1])
        last++;
    tester.sources[last] = trial_cl;
    struct error err;
    struct kernel *kernel = tf_build_search(test_device()->opencl, &tester, NULL, &err);
    assert_ok(kernel, &err);
    return kernel;
}

static void every_size_is_exact(void **state)
{
    const struct form *form = *state;
    const struct tf_tester *tester = form->tester;
    if (tester->arithmetic == TRANSFORM_FP64 && !test_device()->info.has_fp64)
        skip();
    struct kernel *kernel = build_kernel(*tester);
    static struct trial trials[CASES];
    static struct input inputs[CASES];
    for (unsigned bits = tester->min_bits < 3 ? 3 : tester->min_bits; bits <= tester->max_bits;
         bits++) {
        for (unsigned i = 0; i < CASES; i++) {
            bool is_root = i % 16 == LAST && bits >= 8;
            inputs[i] = is_root ? root_input(form, bits) : any_input(form, bits);
            trials[i] = make_trial(form, inputs[i], bits, i % STEP_KINDS);
        }
        run_trials(kernel, trials);
        for (unsigned i = 0; i < CASES; i++)
            check_trial(form, inputs[i], &trials[i]);
        assert_true(bits < 8 || trials[LAST].is_one);
    }
    test_device()->opencl->discard(test_device()->opencl, kernel);
}

int main(void)
{
    static struct form forms[TF_TESTERS] = {
        {&tf_testers[TF_MONTGOMERY], one, integer_most, narrow_pack, narrow_unpack},
        {&tf_testers[TF_WIDE_MONTGOMERY], one, integer_most, wide_pack, wide_unpack},
        {&tf_testers[TF_BIPARTITE], bipartite_least, bipartite_most, narrow_pack, narrow_unpack},
        {&tf_testers[TF_MIXED_FP64], mixed_least, mixed_most, mixed_pack, mixed_unpack},
        {&tf_testers[TF_PURE_FP64], pure_least, pure_most, pure_pack, pure_unpack},
    };
    struct CMUnitTest tests[TF_TESTERS];
    for (size_t i = 0; i < TF_TESTERS; i++)
        tests[i] = (struct CMUnitTest){tf_testers[i].name, every_size_is_exact,
                                       .initial_state = &forms[i]};
    gmp_randinit_default(generator);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    gmp_randclear(generator);
    return failed;
}
