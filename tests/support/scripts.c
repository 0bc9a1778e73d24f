#include "tests/support/scripts.h"

#include <stdlib.h>

#include "base/memory.h"
#include "gpu/residue/mersenne.h"
#include "tests/support/numbers.h"
#include "tests/support/support.h"

/* The variables of a random script, by role. The last constant is one for all members. */
enum { STATES = 3, TEMPORARIES = STATES + 3, TABLES = TEMPORARIES + 2, CONSTANTS = TABLES + 2 };
enum { RANDOM_FORMULAS = 4, ENTRIES = 3 };

static unsigned below(unsigned *seed, unsigned limit)
{
    return (unsigned)rand_r(seed) % limit;
}

static unsigned char pick(unsigned *seed, unsigned limit, uint32_t among)
{
    for (;;) {
        const unsigned v = below(seed, limit);
        if (among >> v & 1)
            return (unsigned char)v;
    }
}

static struct operand random_operand(unsigned *seed, uint32_t known)
{
    const unsigned char a = pick(seed, CONSTANTS, known), b = pick(seed, CONSTANTS, known);
    const signed char sign = (signed char)((int)below(seed, 3) - 1);
    return (struct operand){a, sign ? b : a, sign};
}

static struct step random_step(unsigned *seed, uint32_t known)
{
    static const enum step_kind kinds[] = {STEP_SUM, STEP_SUM, STEP_SQUARE, STEP_PRODUCT,
                                           STEP_PRODUCT};
    struct step step = {kinds[below(seed, COUNT_OF(kinds))]};
    step.x = pick(seed, TABLES, UINT32_MAX);
    step.left = random_operand(seed, known);
    if (step.kind == STEP_PRODUCT)
        step.right = random_operand(seed, known);
    return step;
}

void random_script(struct random_script *made, unsigned seed, unsigned terms)
{
    struct script *script = &made->script;
    *script = (struct script){.roles = {ROLE_STATE, ROLE_STATE, ROLE_STATE, ROLE_TEMPORARY,
                                        ROLE_TEMPORARY, ROLE_TEMPORARY, ROLE_TABLE, ROLE_TABLE,
                                        ROLE_CONSTANT, ROLE_CONSTANT}};
    for (size_t f = 0; f < RANDOM_FORMULAS; f++) {
        struct step *steps = made->steps[f];
        const size_t count = f ? RANDOM_STEPS : 2;
        uint32_t known = ~((1u << TEMPORARIES) - (1u << STATES));
        for (size_t i = 0; i < count; i++) {
            script->formulas[f] = (struct formula){steps, i + 1};
            do
                steps[i] = random_step(&seed, known);
            while (script_terms(script) > terms);
            known |= 1u << steps[i].x;
        }
    }
}

static void evaluate(mpz_t value, mpz_ptr *variables, struct operand operand)
{
    mpz_mul_si(value, variables[operand.b], operand.sign);
    mpz_add(value, value, variables[operand.a]);
}

static void take_step(mpz_ptr *variables, const struct step *step, uint64_t exponent)
{
    mpz_t left, right;
    mpz_init(left);
    mpz_init_set_ui(right, 1);
    evaluate(left, variables, step->left);
    if (step->kind != STEP_SUM)
        evaluate(right, variables, step->kind == STEP_SQUARE ? step->left : step->right);
    mpz_mul(variables[step->x], left, right);
    mersenne_reduce(variables[step->x], exponent);
    mpz_clears(left, right, NULL);
}

/* All the variables are interleaved in one batch, which has room for each to be a table. */
static struct batch batch_for(struct batch all, const struct script *script, size_t v)
{
    const bool is_for_all = script->roles[v] == ROLE_CONSTANT && v == CONSTANTS - 1;
    return batch_spaced(all, v, is_for_all ? 1 : all.count / SCRIPT_VARIABLES, SCRIPT_VARIABLES);
}

static void call_on_host(struct numbers numbers, struct batch all, const struct script *script,
                         struct call call, uint64_t exponent)
{
    const size_t members = all.count / SCRIPT_VARIABLES / ENTRIES;
    const struct formula *formula = &script->formulas[call.formula];
    struct numbers temporaries = numbers_new(SCRIPT_VARIABLES);
    for (size_t member = 0; member < members; member++) {
        mpz_ptr variables[SCRIPT_VARIABLES];
        for (size_t v = 0; v < SCRIPT_VARIABLES; v++) {
            const struct batch batch = batch_for(all, script, v);
            const size_t entry = script->roles[v] == ROLE_TABLE ? call.entry : 0;
            variables[v] = numbers.at[batch_index(batch, (entry * members + member) % batch.count)];
            if (script->roles[v] == ROLE_TEMPORARY)
                variables[v] = temporaries.at[v];
        }
        for (size_t i = 0; i < formula->count; i++)
            take_step(variables, &formula->steps[i], exponent);
    }
    numbers_free(temporaries);
}

void assert_routine_is_right(struct ring *ring, uint64_t exponent, const struct script *script,
                             size_t members, size_t calls)
{
    struct error err;
    struct routine *routine = routine_open(ring, script, &err);
    assert_ok(routine, &err);
    struct numbers numbers = numbers_random(members * ENTRIES * SCRIPT_VARIABLES, exponent);
    struct batch all = numbers_as_residues(ring, numbers), batches[SCRIPT_VARIABLES];
    for (size_t v = 0; v < SCRIPT_VARIABLES; v++)
        batches[v] = batch_for(all, script, v);

    unsigned formulas = 0, seed = 1;
    while (script->formulas[formulas].count > 0)
        formulas++;
    struct call *list = memory_new(calls, sizeof *list);
    for (size_t i = 0; i < calls; i++) {
        list[i].formula = (uint16_t)below(&seed, formulas);
        list[i].entry = (uint16_t)below(&seed, ENTRIES);
        call_on_host(numbers, all, script, list[i], exponent);
    }
    routine_run(routine, batches, members, list, calls);
    free(list);
    assert_batch_holds(all, numbers.at);
    assert_int_equal(ring_wait(ring, &err), RING_SOUND);
    routine_close(routine);
    batch_free(&all);
    numbers_free(numbers);
}
