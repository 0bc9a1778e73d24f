/* script.h: for the ways of running a script: what each provides, and what reading one tells. */
#pragma once

#include "gpu/residue/formula.h"

/* The first member of each way's own state. */
struct routine {
    void (*run)(struct routine *routine, const struct batch batches[SCRIPT_VARIABLES],
                size_t members, const struct call *calls, size_t count);
    void (*close)(struct routine *routine);
};

/* Fails if a step breaks a rule of its variables' roles. */
int script_check(const struct script *script, struct error *err);

/* Sets of variables, with bit v for variable v. */
uint32_t operand_variables(struct operand operand);
uint32_t step_reads(const struct step *step);
uint32_t step_writes(const struct step *step);
uint32_t script_reads(const struct script *script);
uint32_t script_writes(const struct script *script);
uint32_t script_role(const struct script *script, enum role role); /* of those that it names */
uint32_t script_batches(const struct script *script);              /* all that have one */

/* The variables whose values before step i matter later, in the formula or after it. */
uint32_t formula_wants(const struct script *script, const struct formula *formula, size_t i);

/* Whether step i is a sum that need not be made, as it serves only as a whole factor, and only
 * while its terms stay as they are. */
bool sum_folds(const struct script *script, const struct formula *formula, size_t i);

static inline bool step_is_copy(const struct step *step)
{
    return step->kind == STEP_SUM && step->left.sign == 0;
}

static inline bool has_variable(uint32_t set, unsigned variable)
{
    return set >> variable & 1;
}

/* As script_terms, for a ring that only runs it step by step. */
unsigned script_stepwise_terms(const struct script *script);
