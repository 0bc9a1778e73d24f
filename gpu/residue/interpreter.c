/* Runs a script through batch.h, on as many members at a time as keep the device busy. No more are
 * taken at once, so that their values stay in its cache from call to call. */
#include "gpu/residue/interpreter.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/residue/backend.h"
#include "gpu/residue/script.h"

enum { KEPT_FACTORS = 4 };

/* An operand that is kept as a multiplicand, until one of its variables changes. */
struct factor {
    struct batch room;
    struct operand operand;
    bool is_valid;
};

struct interpreter {
    struct routine routine;
    const struct script *script;
    uint32_t temporaries, states, constants, tables;
    size_t full; /* the members of each room */
    struct batch rooms[SCRIPT_VARIABLES];
    struct factor factors[KEPT_FACTORS];
    unsigned factor_count;

    /* Of the members in hand. */
    size_t members;
    struct batch values[SCRIPT_VARIABLES];
    struct operand folded[SCRIPT_VARIABLES]; /* the sum that each stands for, if it has a sign */
};

static struct sum sum_of(const struct interpreter *self, struct operand operand)
{
    if (self->folded[operand.a].sign)
        operand = self->folded[operand.a];
    return (struct sum){self->values[operand.a], self->values[operand.b], operand.sign};
}

static bool same_operand(struct operand f, struct operand g)
{
    return f.a == g.a && f.b == g.b && f.sign == g.sign;
}

/* Whether a later product will have this factor of step i, with the same value. */
static bool recurs(const struct interpreter *self, const struct formula *formula, size_t i,
                   struct operand operand)
{
    const uint32_t variables = operand_variables(operand);
    if (!(variables & ~self->constants))
        return true;
    while (!(step_writes(&formula->steps[i]) & variables) && ++i < formula->count) {
        const struct step *later = &formula->steps[i];
        if (later->kind != STEP_PRODUCT)
            continue;
        if (same_operand(later->left, operand) || same_operand(later->right, operand))
            return true;
    }
    return false;
}

static struct factor *kept(struct interpreter *self, struct operand operand)
{
    for (unsigned k = 0; k < self->factor_count; k++)
        if (self->factors[k].is_valid && same_operand(self->factors[k].operand, operand))
            return &self->factors[k];
    return NULL;
}

/* Returns NULL if all rooms are taken. */
static struct factor *keep(struct interpreter *self, struct operand operand)
{
    for (unsigned k = 0; k < self->factor_count; k++) {
        struct factor *factor = &self->factors[k];
        if (factor->is_valid)
            continue;
        batch_prepare(batch_part(factor->room, 0, self->members), sum_of(self, operand));
        factor->operand = operand;
        factor->is_valid = true;
        return factor;
    }
    return NULL;
}

static void forget(struct interpreter *self, uint32_t variables)
{
    for (uint32_t rest = variables; rest; rest &= rest - 1)
        self->folded[__builtin_ctz(rest)].sign = 0;
    for (unsigned k = 0; k < self->factor_count; k++)
        if (operand_variables(self->factors[k].operand) & variables)
            self->factors[k].is_valid = false;
}

static void multiply(struct interpreter *self, const struct formula *formula, size_t i)
{
    const struct step *step = &formula->steps[i];
    struct factor *factor = kept(self, step->right);
    if (!factor)
        factor = kept(self, step->left);
    if (!factor && recurs(self, formula, i, step->right))
        factor = keep(self, step->right);
    if (!factor && recurs(self, formula, i, step->left))
        factor = keep(self, step->left);

    const struct batch x = self->values[step->x];
    if (!factor) {
        batch_multiply(x, sum_of(self, step->left), sum_of(self, step->right));
        return;
    }
    const bool is_right = same_operand(factor->operand, step->right);
    batch_multiply_by(x, sum_of(self, is_right ? step->left : step->right),
                      just(batch_part(factor->room, 0, self->members)));
    factor->is_valid = recurs(self, formula, i, factor->operand);
}

static void take_step(struct interpreter *self, const struct formula *formula, size_t i)
{
    const struct step *step = &formula->steps[i];
    const struct batch x = self->values[step->x];
    const bool folds = sum_folds(self->script, formula, i);
    switch (step->kind) {
    case STEP_SUM:
        if (folds)
            break;
        if (step->left.sign != 0)
            batch_add(x, sum_of(self, step->left));
        else if (step->left.a != step->x)
            batch_copy(x, self->values[step->left.a]);
        break;
    case STEP_SQUARE:
        batch_square(x, sum_of(self, step->left));
        break;
    case STEP_PRODUCT:
        multiply(self, formula, i);
        break;
    }
    forget(self, step_writes(step));
    if (folds)
        self->folded[step->x] = step->left;
}

static void take_members(struct interpreter *self, const struct batch *batches, size_t first)
{
    for (unsigned v = 0; v < SCRIPT_VARIABLES; v++) {
        if (has_variable(self->temporaries, v))
            self->values[v] = batch_part(self->rooms[v], 0, self->members);
        else if (has_variable(self->constants, v) && batches[v].count == 1)
            self->values[v] = batches[v];
        else if (has_variable(self->states | self->constants, v))
            self->values[v] = batch_part(batches[v], first, self->members);
    }
    forget(self, (1u << SCRIPT_VARIABLES) - 1);
}

static void take_entry(struct interpreter *self, const struct batch *batches, size_t first)
{
    for (unsigned v = 0; v < SCRIPT_VARIABLES; v++)
        if (has_variable(self->tables, v))
            self->values[v] = batch_part(batches[v], first, self->members);
    forget(self, self->tables);
}

static void interpreter_run(struct routine *routine, const struct batch batches[SCRIPT_VARIABLES],
                            size_t members, const struct call *calls, size_t count)
{
    struct interpreter *self = (struct interpreter *)routine;
    size_t parts = howmany(members, self->full);
    for (size_t first = 0; first < members; first += self->members) {
        self->members = howmany(members - first, parts);
        parts--;
        take_members(self, batches, first);
        for (size_t c = 0; c < count; c++) {
            const struct formula *formula = &self->script->formulas[calls[c].formula];
            take_entry(self, batches, calls[c].entry * members + first);
            for (size_t i = 0; i < formula->count; i++)
                take_step(self, formula, i);
        }
    }
}

static void interpreter_close(struct routine *routine)
{
    struct interpreter *self = (struct interpreter *)routine;
    for (unsigned v = 0; v < SCRIPT_VARIABLES; v++)
        batch_free(&self->rooms[v]);
    for (unsigned k = 0; k < self->factor_count; k++)
        batch_free(&self->factors[k].room);
    free(self);
}

static int make_rooms(struct interpreter *self, struct ring *ring, struct error *err)
{
    for (unsigned v = 0; v < SCRIPT_VARIABLES; v++)
        if (has_variable(self->temporaries, v) &&
            batch_new(&self->rooms[v], ring, self->full, err) < 0)
            return -1;
    for (unsigned k = 0; k < self->factor_count; k++)
        if (batch_new(&self->factors[k].room, ring, self->full, err) < 0)
            return -1;
    return 0;
}

struct routine *interpreter_open(struct ring *ring, const struct script *script, struct error *err)
{
    struct interpreter *self = memory_new(1, sizeof *self);
    self->routine = (struct routine){interpreter_run, interpreter_close};
    self->script = script;
    self->temporaries = script_role(script, ROLE_TEMPORARY);
    self->states = script_role(script, ROLE_STATE);
    self->constants = script_role(script, ROLE_CONSTANT);
    self->tables = script_role(script, ROLE_TABLE);
    self->full = ring_full_batch(ring);
    /* Constants keep their rooms, and two more serve the other factors. */
    if (!ring->residues_are_multiplicands)
        self->factor_count = MIN(KEPT_FACTORS, (unsigned)__builtin_popcount(self->constants) + 2);
    if (make_rooms(self, ring, err) < 0) {
        interpreter_close(&self->routine);
        return NULL;
    }
    return &self->routine;
}
