/* A segment is written for one frequency, j. It takes its variables from the pool, makes its steps,
 * and puts back those that have changed and are still wanted. */
#include "gpu/residue/resident/segments.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "gpu/residue/script.h"

enum { NOWHERE = -1 };

struct segment_writer {
    FILE *out;
    const struct script *script;
    uint32_t states, held; /* those that are not held are in global memory */
    unsigned segments, pool;
    int places[SCRIPT_VARIABLES];  /* in the pool */
    int sources[SCRIPT_VARIABLES]; /* the place that has each one's present value */
};

/* A sum is left uncarried unless it outlasts the formula, or a copy of it does. */
static bool needs_renewal(const struct script *script, const struct formula *formula, size_t i)
{
    const struct step *step = &formula->steps[i];
    if (step_is_copy(step))
        return false;
    if (step->kind != STEP_SUM)
        return true;
    const uint32_t tables = script_role(script, ROLE_TABLE);
    uint32_t holders = step_writes(step);
    while (!(holders & tables) && ++i < formula->count) {
        const struct step *later = &formula->steps[i];
        const bool copies_it = step_is_copy(later) && has_variable(holders, later->left.a);
        holders &= ~step_writes(later);
        if (copies_it)
            holders |= step_writes(later);
    }
    return holders & (tables | script_role(script, ROLE_STATE));
}

unsigned segments_renewals(const struct script *script, const struct formula *formula)
{
    unsigned count = 0;
    for (size_t i = 0; i < formula->count; i++)
        count += needs_renewal(script, formula, i);
    return count;
}

static int home_of(const struct segment_writer *self, unsigned state)
{
    return __builtin_popcount(self->states & ((1u << state) - 1));
}

static void send_states_home(struct segment_writer *self)
{
    for (unsigned v = 0; v < SCRIPT_VARIABLES; v++)
        self->places[v] = has_variable(self->states, v) ? home_of(self, v) : NOWHERE;
}

/* Those that have a place keep it. */
static void give_places(struct segment_writer *self, uint32_t wanted)
{
    uint32_t taken = 0;
    for (unsigned v = 0; v < SCRIPT_VARIABLES; v++) {
        if (!has_variable(wanted, v))
            self->places[v] = NOWHERE;
        if (self->places[v] != NOWHERE)
            taken |= 1u << self->places[v];
    }
    for (unsigned v = 0; v < SCRIPT_VARIABLES; v++) {
        if (!has_variable(wanted, v) || self->places[v] != NOWHERE)
            continue;
        const bool goes_home =
            has_variable(self->states, v) && !has_variable(taken, (unsigned)home_of(self, v));
        self->places[v] = goes_home ? home_of(self, v) : __builtin_ctz(~taken);
        taken |= 1u << self->places[v];
        self->pool = MAX(self->pool, (unsigned)self->places[v] + 1);
    }
}

static void write_variable(const struct segment_writer *self, unsigned v)
{
    if (has_variable(self->held, v))
        fprintf(self->out, "v[%u]", v);
    else
        fprintf(self->out, "READ(%u)", v);
}

static void write_operand(const struct segment_writer *self, struct operand operand)
{
    if (operand.sign == 0) {
        write_variable(self, operand.a);
        return;
    }
    fputs(operand.sign > 0 ? "add_pairs(" : "subtract_pairs(", self->out);
    write_variable(self, operand.a);
    fputs(", ", self->out);
    write_variable(self, operand.b);
    fputs(")", self->out);
}

/* Leaves the step's value in `result`. */
static void write_value(const struct segment_writer *self, const struct step *step)
{
    static const char *const functions[] = {
        [STEP_SUM] = "(", [STEP_SQUARE] = "SQUARE(", [STEP_PRODUCT] = "PRODUCT("};
    fprintf(self->out, "    result = %s", functions[step->kind]);
    write_operand(self, step->left);
    if (step->kind == STEP_PRODUCT) {
        fputs(", ", self->out);
        write_operand(self, step->right);
    }
    fputs("); \\\n", self->out);
}

static void assign_result(struct segment_writer *self, unsigned x)
{
    self->sources[x] = NOWHERE;
    if (has_variable(self->held, x))
        fprintf(self->out, "    v[%u] = result; \\\n", x);
    else
        fprintf(self->out, "    WRITE(%u, result); \\\n", x);
}

static void begin_segment(struct segment_writer *self, unsigned number)
{
    fprintf(self->out, "case %u: BEGIN_SEGMENT \\\n", number);
    memcpy(self->sources, self->places, sizeof self->sources);
    for (unsigned v = 0; v < SCRIPT_VARIABLES; v++)
        if (self->places[v] != NOWHERE)
            fprintf(self->out, "    v[%u] = GET(%d); \\\n", v, self->places[v]);
}

static void fill_pool(const struct segment_writer *self)
{
    for (unsigned v = 0; v < SCRIPT_VARIABLES; v++)
        if (self->places[v] != NOWHERE && self->places[v] != self->sources[v])
            fprintf(self->out, "    PUT(%d, v[%u]); \\\n", self->places[v], v);
}

static void write_formula(struct segment_writer *self, unsigned number)
{
    const struct formula *formula = &self->script->formulas[number];
    send_states_home(self);
    begin_segment(self, number);
    for (size_t i = 0; i < formula->count; i++) {
        const struct step *step = &formula->steps[i];
        write_value(self, step);
        if (needs_renewal(self->script, formula, i)) {
            const uint32_t wanted = formula_wants(self->script, formula, i + 1);
            give_places(self, wanted & self->held & ~step_writes(step));
            fill_pool(self);
            fprintf(self->out, "END_SEGMENT(%u) \\\n", self->segments);
            begin_segment(self, self->segments++);
        }
        assign_result(self, step->x);
    }
    send_states_home(self);
    fill_pool(self);
    fputs("END_SEGMENT(NEXT_CALL) \\\n", self->out);
}

static unsigned write_macros(FILE *out, const struct script *script)
{
    struct segment_writer self = {out, script, .segments = SCRIPT_FORMULAS};
    self.states = script_role(script, ROLE_STATE);
    self.held = self.states | script_role(script, ROLE_TEMPORARY);
    self.pool = (unsigned)MAX(1, __builtin_popcount(self.states));

    fputs("#define SEGMENTS \\\n", out);
    for (unsigned f = 0; f < SCRIPT_FORMULAS; f++)
        if (script->formulas[f].count > 0)
            write_formula(&self, f);
    fprintf(out, "\n#define POOL %u\n#define STATES(DO)", self.pool);
    for (unsigned v = 0; v < SCRIPT_VARIABLES; v++)
        if (has_variable(self.states, v))
            fprintf(out, " DO(%u, %d)", v, home_of(&self, v));
    fputs("\n#define BATCHES(DO)", out);
    for (unsigned v = 0; v < SCRIPT_VARIABLES; v++)
        if (has_variable(script_batches(script), v))
            fprintf(out, " DO(%u)", v);
    fprintf(out, "\n#define SCRIPT_FORMULAS %d\n#define SCRIPT_VARIABLES %d\n", SCRIPT_FORMULAS,
            SCRIPT_VARIABLES);
    return self.pool;
}

void segments_write(FILE *out, const struct script *script)
{
    write_macros(out, script);
}

unsigned segments_pool(const struct script *script)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    const unsigned pool = write_macros(out, script);
    fclose(out);
    free(text);
    return pool;
}
