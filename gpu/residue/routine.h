/* routine.h: what a way of running scripts provides. */
#pragma once

#include "gpu/residue/formula.h"

/* The first member of each way's own state. */
struct routine {
    void (*run)(struct routine *routine, const struct batch batches[SCRIPT_VARIABLES],
                size_t members, const struct call *calls, size_t count);
    void (*close)(struct routine *routine);
};

/* Runs step by step through batch.h, on any ring. */
struct routine *interpreter_open(struct ring *ring, const struct script *script, struct error *err);

/* Sets of variables, with bit v for variable v. */
uint32_t operand_variables(struct operand operand);
uint32_t step_reads(const struct step *step);
uint32_t step_writes(const struct step *step);
uint32_t script_reads(const struct script *script);
uint32_t script_writes(const struct script *script);
uint32_t script_role(const struct script *script, enum role role); /* of those that it names */

static inline bool has_variable(uint32_t set, unsigned variable)
{
    return set >> variable & 1;
}
