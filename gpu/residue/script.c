/* What can be told of a script by reading it. */
#include <sys/param.h>

#include "gpu/residue/script.h"

uint32_t operand_variables(struct operand operand)
{
    return 1u << operand.a | 1u << operand.b;
}

uint32_t step_reads(const struct step *step)
{
    uint32_t set = operand_variables(step->left);
    if (step->kind == STEP_PRODUCT)
        set |= operand_variables(step->right);
    return set;
}

uint32_t step_writes(const struct step *step)
{
    return 1u << step->x;
}

static uint32_t over_all_steps(const struct script *script, uint32_t (*of)(const struct step *))
{
    uint32_t set = 0;
    for (unsigned f = 0; f < SCRIPT_FORMULAS; f++)
        for (size_t i = 0; i < script->formulas[f].count; i++)
            set |= of(&script->formulas[f].steps[i]);
    return set;
}

uint32_t script_reads(const struct script *script)
{
    return over_all_steps(script, step_reads);
}

uint32_t script_writes(const struct script *script)
{
    return over_all_steps(script, step_writes);
}

uint32_t script_role(const struct script *script, enum role role)
{
    uint32_t set = 0;
    for (unsigned v = 0; v < SCRIPT_VARIABLES; v++)
        if (script->roles[v] == role)
            set |= 1u << v;
    return set & (script_reads(script) | script_writes(script));
}

uint32_t script_batches(const struct script *script)
{
    return (script_reads(script) | script_writes(script)) & ~script_role(script, ROLE_TEMPORARY);
}

uint32_t formula_wants(const struct script *script, const struct formula *formula, size_t i)
{
    uint32_t wanted = ~script_role(script, ROLE_TEMPORARY);
    for (size_t later = formula->count; later > i; later--) {
        const struct step *step = &formula->steps[later - 1];
        wanted = (wanted & ~step_writes(step)) | step_reads(step);
    }
    return wanted;
}

static bool takes_only_as_factor(const struct step *step, unsigned x)
{
    if (step->kind == STEP_SUM)
        return false;
    if (step->left.sign && has_variable(operand_variables(step->left), x))
        return false;
    return !step->right.sign || !has_variable(operand_variables(step->right), x);
}

bool sum_folds(const struct script *script, const struct formula *formula, size_t i)
{
    const struct step *sum = &formula->steps[i];
    if (sum->kind != STEP_SUM || step_is_copy(sum) || script->roles[sum->x] == ROLE_TABLE)
        return false;
    bool terms_changed = false;
    while (++i < formula->count) {
        const struct step *step = &formula->steps[i];
        if (has_variable(step_reads(step), sum->x) &&
            (terms_changed || !takes_only_as_factor(step, sum->x)))
            return false;
        if (has_variable(step_writes(step), sum->x))
            return true;
        terms_changed = terms_changed || (step_writes(step) & operand_variables(sum->left));
    }
    return script->roles[sum->x] == ROLE_TEMPORARY;
}

int script_check(const struct script *script, struct error *err)
{
    if (script_writes(script) & script_role(script, ROLE_CONSTANT))
        return error_set(err, ERROR_INPUT, "the script writes a constant");
    for (unsigned f = 0; f < SCRIPT_FORMULAS; f++)
        if (formula_wants(script, &script->formulas[f], 0) & script_role(script, ROLE_TEMPORARY))
            return error_set(err, ERROR_INPUT, "formula %u reads a temporary that has no value", f);
    return 0;
}

/* Where sums are not carried, each variable is a combination of values that were: the variables at
 * the formula's start, and the products since. This holds the inner products of those combinations.
 */
struct overlaps {
    long of[SCRIPT_VARIABLES][SCRIPT_VARIABLES];
};

static long overlap(const struct overlaps *o, struct operand f, struct operand g)
{
    const long of_a = o->of[f.a][g.a] + g.sign * o->of[f.a][g.b];
    const long of_b = o->of[f.b][g.a] + g.sign * o->of[f.b][g.b];
    return of_a + f.sign * of_b;
}

/* Each variable v becomes values[v]. */
static void substitute(struct overlaps *o, const struct operand *values)
{
    const struct overlaps before = *o;
    for (unsigned v = 0; v < SCRIPT_VARIABLES; v++)
        for (unsigned w = 0; w < SCRIPT_VARIABLES; w++)
            o->of[v][w] = overlap(&before, values[v], values[w]);
}

static void make_fresh(struct overlaps *o, unsigned x)
{
    for (unsigned v = 0; v < SCRIPT_VARIABLES; v++)
        o->of[x][v] = o->of[v][x] = 0;
    o->of[x][x] = 1;
}

static void follow(struct overlaps *o, const struct step *step, bool sums_are_carried)
{
    const bool is_sum = step->kind == STEP_SUM && step->left.sign != 0;
    if (step->kind != STEP_SUM || (is_sum && sums_are_carried)) {
        make_fresh(o, step->x);
        return;
    }
    struct operand values[SCRIPT_VARIABLES];
    for (unsigned v = 0; v < SCRIPT_VARIABLES; v++)
        values[v] = (struct operand)JUST((unsigned char)v);
    values[step->x] = step->left;
    substitute(o, values);
}

/* The variance of a word of f g, against that of two unrelated factors: |f|^2 |g|^2 + (f.g)^2. */
static long step_terms(const struct overlaps *o, const struct step *step)
{
    if (step->kind == STEP_SUM)
        return 0;
    const struct operand f = step->left;
    const struct operand g = step->kind == STEP_SQUARE ? step->left : step->right;
    const long shared = overlap(o, f, g);
    return overlap(o, f, f) * overlap(o, g, g) + shared * shared;
}

static long formula_terms(const struct script *script, const struct formula *formula,
                          bool step_by_step)
{
    struct overlaps o;
    for (unsigned v = 0; v < SCRIPT_VARIABLES; v++)
        make_fresh(&o, v);
    long most = 0;
    for (size_t i = 0; i < formula->count; i++) {
        most = MAX(most, step_terms(&o, &formula->steps[i]));
        follow(&o, &formula->steps[i], step_by_step && !sum_folds(script, formula, i));
    }
    return most;
}

static unsigned most_terms(const struct script *script, bool step_by_step)
{
    long most = 0;
    for (unsigned f = 0; f < SCRIPT_FORMULAS; f++)
        most = MAX(most, formula_terms(script, &script->formulas[f], step_by_step));
    return (unsigned)most;
}

unsigned script_terms(const struct script *script)
{
    return MAX(most_terms(script, true), most_terms(script, false));
}

unsigned script_stepwise_terms(const struct script *script)
{
    return most_terms(script, true);
}
