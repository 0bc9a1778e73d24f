#include "gpu/residue/resident/resident_routine.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/residue/resident/designer.h"
#include "gpu/residue/resident/engine.h"
#include "gpu/residue/resident/segments.h"
#include "gpu/residue/script.h"

/* A prime, so that each step of a formula has its turn. */
enum { WATCH_PERIOD = 251 };

/* The words that a compute unit renews in one launch. That takes an H100 about 20 ms. */
enum { LAUNCH_WORDS = 20 << 20 };

struct resident_routine {
    struct routine routine;
    struct engine *engine;
    const struct script *script;
    struct resident_kernel kernel;
    unsigned renewals[SCRIPT_FORMULAS];
};

/* The calls of one launch, as resident_script.cl takes them. */
struct stint {
    uint32_t first, end, digest, last_entry, renewals, period;
};

struct where {
    uint32_t first, member_leap, entry_leap;
};

static struct stint next_stint(const struct resident_routine *self, const uint32_t *codes,
                               size_t first, size_t count, size_t members)
{
    const struct engine *engine = self->engine;
    const size_t waves = howmany(members, engine->ring.full_batch);
    const size_t words =
        waves * engine->design.residents * engine->design.members * engine->ring.length;
    struct stint stint = {(uint32_t)first, (uint32_t)first};
    stint.period = engine->guarded ? 1 : WATCH_PERIOD;
    for (size_t done = 0; stint.end < count && done < LAUNCH_WORDS; stint.end++) {
        const uint32_t code = codes[stint.end];
        stint.digest = stint.digest * 0x9e3779b1u + code;
        stint.last_entry = MAX(stint.last_entry, code >> 16);
        const unsigned renewals = self->renewals[code % SCRIPT_FORMULAS];
        stint.renewals += renewals;
        done += words * MAX(1, renewals);
    }
    return stint;
}

static struct where where_is(struct batch batch, enum role role, size_t members)
{
    struct where where = {(uint32_t)batch.first, (uint32_t)batch.leap};
    if (role == ROLE_CONSTANT && batch.count == 1)
        where.member_leap = 0;
    if (role == ROLE_TABLE)
        where.entry_leap = (uint32_t)members * where.member_leap;
    return where;
}

static void launch_stint(const struct resident_routine *self, const struct batch *batches,
                         uint32_t members, struct buffer *calls, struct stint stint)
{
    struct engine *engine = self->engine;
    enum { FIXED_ARGUMENTS = 6 };
    struct argument arguments[FIXED_ARGUMENTS + 2 * SCRIPT_VARIABLES] = {
        ARGUMENT(members),
        BUFFER(calls),
        ARGUMENT(stint),
        BUFFER(engine->constants),
        ARGUMENT(engine->short_bits),
        BUFFER(engine->status)};
    struct where wheres[SCRIPT_VARIABLES];
    size_t count = FIXED_ARGUMENTS;
    const uint32_t bound = script_batches(self->script);
    for (unsigned v = 0; v < SCRIPT_VARIABLES; v++) {
        if (!has_variable(bound, v))
            continue;
        wheres[v] = where_is(batches[v], self->script->roles[v], members);
        arguments[count++] = BUFFER(batches[v].store->buffer);
        arguments[count++] = ARGUMENT(wheres[v]);
    }
    engine_launch(engine, self->kernel, members, arguments, count);
}

static void resident_run(struct routine *routine, const struct batch batches[SCRIPT_VARIABLES],
                         size_t members, const struct call *calls, size_t count)
{
    const struct resident_routine *self = (struct resident_routine *)routine;
    struct ring *ring = &self->engine->ring;
    struct launcher *launcher = self->engine->launcher;
    if (ring->failed)
        return;
    uint32_t *codes = memory_new(count, sizeof *codes);
    for (size_t i = 0; i < count; i++)
        codes[i] = (uint32_t)calls[i].entry << 16 | calls[i].formula;
    struct buffer *buffer =
        launcher->allocate(launcher, count * sizeof *codes, codes, &ring->failure);
    ring->failed = !buffer;
    for (size_t first = 0; first < count && !ring->failed;) {
        const struct stint stint = next_stint(self, codes, first, count, members);
        launch_stint(self, batches, (uint32_t)members, buffer, stint);
        first = stint.end;
    }
    launcher->release(launcher, buffer);
    free(codes);
}

static void resident_close(struct routine *routine)
{
    struct resident_routine *self = (struct resident_routine *)routine;
    self->engine->launcher->discard(self->engine->launcher, self->kernel.kernel);
    free(self);
}

struct routine *resident_routine_open(struct ring *ring, const struct script *script,
                                      struct error *err)
{
    struct engine *engine = (struct engine *)ring;
    const unsigned terms = script_terms(script);
    if (terms > MAX(engine->terms, 2)) {
        error_set(err, ERROR_INPUT, "the script's products have %u terms, and the ring allows %u",
                  terms, engine->terms);
        return NULL;
    }
    const struct blueprint blueprint = {
        &engine->design, script,
        designer_has_narrow_carries(&engine->design, ring->exponent, terms)};
    if (blueprint_footprint(&engine->launcher->device->info, &blueprint).spilled > MOST_SPILLED) {
        error_set(err, ERROR_MEMORY, "its values do not fit a compute unit");
        return NULL;
    }
    const struct resident_kernel kernel = engine_build(engine, &blueprint, "run", err);
    if (!kernel.kernel)
        return NULL;
    struct resident_routine *self = memory_new(1, sizeof *self);
    *self = (struct resident_routine){{resident_run, resident_close}, engine, script, kernel};
    for (unsigned f = 0; f < SCRIPT_FORMULAS; f++)
        self->renewals[f] = segments_renewals(script, &script->formulas[f]);
    return &self->routine;
}
