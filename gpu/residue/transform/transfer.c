/* Values on their way between the host's numbers and a shape's registers. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/residue/mersenne.h"
#include "gpu/residue/transform/sweeps_parts.h"

enum { PACKING_THREADS = 64 };

/* A launch of words.cl, with so many threads for each member. */
struct packing {
    const char *name;
    uint64_t threads, count;
    uint32_t members;
};

static int run_packing(struct sweeps *sweeps, struct kernel **kernel, struct packing packing,
                       struct error *err)
{
    if (!*kernel)
        *kernel = words_build(sweeps->launcher, packing.name, err);
    if (!*kernel)
        return -1;
    const struct argument arguments[] = {
        BUFFER(sweeps->buffers[WORDS]),    BUFFER(sweeps->buffers[LIMBS]),
        ARGUMENT(sweeps->layout.exponent), ARGUMENT(sweeps->layout.length),
        ARGUMENT(packing.count),           ARGUMENT(packing.members),
    };
    const size_t groups = howmany(packing.threads * packing.members, PACKING_THREADS);
    const struct launch launch = {*kernel, groups, PACKING_THREADS, arguments, COUNT_OF(arguments)};
    return sweeps_launch(sweeps, &launch, err);
}

/* The first value's room takes what all have packed, so that one value is not copied again. */
static int read_values(struct sweeps *sweeps, mpz_t *values, struct batch x, struct error *err)
{
    const struct layout layout = sweeps->layout;
    const uint64_t strips = words_strips(layout), size = words_packed_size(layout);
    const struct packing packing = {"pack", strips, strips, (uint32_t)x.count};
    if (sweeps_move_words(sweeps, ROWS_EXPORT, x, err) < 0 ||
        run_packing(sweeps, &sweeps->pack, packing, err) < 0 ||
        sweeps_read_statuses(sweeps, err) < 0)
        return -1;
    for (size_t i = 0; i < shape_members(&sweeps->shape); i++)
        if (sweeps_check_status(sweeps, i, err) < 0)
            return -1;

    char *all = (char *)mpz_limbs_write(values[0], (mp_size_t)(x.count * size / sizeof(mp_limb_t)));
    if (sweeps->launcher->read(sweeps->launcher, all, sweeps->buffers[LIMBS], x.count * size, err) <
        0)
        return -1;
    for (size_t i = 1; i < x.count; i++)
        words_finish_number(values[i], layout,
                            memcpy(words_packed_room(values[i], layout), all + i * size, size));
    words_finish_number(values[0], layout, all);
    if (x.count > 1)
        mpz_realloc2(values[0], layout.exponent);
    return 0;
}

/* The ledger does not follow words and limbs, so a guarded value makes the trip twice. */
static int confirm_values(struct sweeps *sweeps, mpz_t *values, struct batch x, struct error *err)
{
    if (!sweeps->ledger)
        return 0;
    mpz_t *again = memory_new(x.count, sizeof *again);
    for (size_t i = 0; i < x.count; i++)
        mpz_init(again[i]);
    const int rc = read_values(sweeps, again, x, err);
    for (size_t i = 0; i < x.count; i++) {
        if (rc == 0) {
            mpz_sub(again[i], values[i], again[i]);
            mersenne_reduce(again[i], sweeps->layout.exponent);
            sweeps->corrupt |= mpz_sgn(again[i]) != 0;
        }
        mpz_clear(again[i]);
    }
    free(again);
    return rc;
}

/* Each value is given `count` limbs. */
static int write_limbs(struct sweeps *sweeps, mpz_t *values, size_t members, size_t count,
                       struct error *err)
{
    const size_t size = members * count * sizeof(mp_limb_t);
    if (members == 1)
        return sweeps_write(sweeps, LIMBS, mpz_limbs_read(values[0]), size, err);
    mp_limb_t *all = memory_new(size, 1);
    for (size_t i = 0; i < members; i++)
        memcpy(all + i * count, mpz_limbs_read(values[i]), mpz_size(values[i]) * sizeof *all);
    const int rc = sweeps_write(sweeps, LIMBS, all, size, err);
    free(all);
    return rc;
}

int sweeps_import(struct sweeps *sweeps, struct batch x, mpz_t *values, struct error *err)
{
    size_t count = 0;
    for (size_t i = 0; i < x.count; i++)
        count = MAX(count, mpz_size(values[i]));
    sweeps->imported = true;
    if (count && write_limbs(sweeps, values, x.count, count, err) < 0)
        return -1;
    const struct packing packing = {"unpack", sweeps->layout.length, count, (uint32_t)x.count};
    if (run_packing(sweeps, &sweeps->unpack, packing, err) < 0)
        return -1;
    if (sweeps_move_words(sweeps, ROWS_IMPORT, x, err) < 0)
        return -1;
    return confirm_values(sweeps, values, x, err);
}

int sweeps_export(struct sweeps *sweeps, mpz_t *values, struct batch x, struct error *err)
{
    if (read_values(sweeps, values, x, err) < 0)
        return -1;
    return confirm_values(sweeps, values, x, err);
}
