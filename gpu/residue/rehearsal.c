#include "gpu/residue/rehearsal.h"

#include "gpu/residue/backend.h"
#include "gpu/residue/interpreter.h"

enum { MEMBERS = 2, ENTRIES = 2, EACH = MEMBERS * ENTRIES, VALUES = SCRIPT_VARIABLES * EACH };

/* Leaves in `values` what becomes of them. A variable that is no table leaves some unused. */
static int perform(struct routine *routine, struct ring *ring, const struct script *script,
                   mpz_t *values, struct error *err)
{
    struct batch all, batches[SCRIPT_VARIABLES];
    if (batch_new(&all, ring, VALUES, err) < 0)
        return -1;
    batch_set(all, values);
    for (size_t v = 0; v < SCRIPT_VARIABLES; v++)
        batches[v] = batch_part(all, v * EACH, EACH);

    struct call calls[ENTRIES * SCRIPT_FORMULAS];
    size_t count = 0;
    for (unsigned entry = 0; entry < ENTRIES; entry++)
        for (unsigned f = 0; f < SCRIPT_FORMULAS; f++)
            if (script->formulas[f].count > 0)
                calls[count++] = (struct call){(uint16_t)f, (uint16_t)entry};
    routine->run(routine, batches, MEMBERS, calls, count);
    const int rc = batch_get(values, all, err);
    batch_free(&all);
    return rc;
}

static int perform_on_host(uint64_t exponent, const struct script *script, mpz_t *values,
                           struct error *err)
{
    struct ring *ring = ring_open(NULL, exponent, &(struct ring_options){0}, err);
    struct routine *routine = ring ? interpreter_open(ring, script, err) : NULL;
    int rc = -1;
    if (routine) {
        rc = perform(routine, ring, script, values, err);
        routine->close(routine);
    }
    ring_close(ring);
    return rc;
}

int rehearse(struct routine *routine, struct ring *ring, const struct script *script,
             struct error *err)
{
    mpz_t found[VALUES], expected[VALUES];
    gmp_randstate_t random;
    gmp_randinit_default(random);
    for (size_t i = 0; i < VALUES; i++) {
        mpz_init(found[i]);
        mpz_urandomb(found[i], random, ring->exponent);
        mpz_init_set(expected[i], found[i]);
    }
    gmp_randclear(random);

    int rc = perform(routine, ring, script, found, err);
    if (rc == 0)
        rc = perform_on_host(ring->exponent, script, expected, err);
    for (size_t i = 0; i < VALUES; i++) {
        if (rc == 0 && mpz_cmp(found[i], expected[i]) != 0)
            rc = error_set(err, ERROR_DEVICE, "it gives a wrong answer");
        mpz_clears(found[i], expected[i], NULL);
    }
    return rc;
}
