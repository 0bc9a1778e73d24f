/* Picks the way to run a script on a ring. */
#include <inttypes.h>

#include "base/log.h"
#include "gpu/residue/backend.h"
#include "gpu/residue/interpreter.h"
#include "gpu/residue/rehearsal.h"

static struct routine *open_rehearsed(struct ring *ring, const struct script *script,
                                      struct error *err)
{
    struct routine *routine = ring->backend->open_routine(ring, script, err);
    if (!routine || rehearse(routine, ring, script, err) == 0)
        return routine;
    routine_close(routine);
    return NULL;
}

struct routine *routine_open(struct ring *ring, const struct script *script, struct error *err)
{
    if (script_check(script, err) < 0)
        return NULL;
    if (!ring->backend->open_routine)
        return interpreter_open(ring, script, err);
    struct routine *routine = open_rehearsed(ring, script, err);
    if (routine || err->kind == ERROR_INPUT || ring->failed)
        return routine;
    error_context(err, "M%" PRIu64 " runs its formulas step by step, as %s cannot", ring->exponent,
                  ring->shape);
    if (err->kind == ERROR_MEMORY)
        log_debug("%s", err->text);
    else
        log_warning("%s", err->text);
    return interpreter_open(ring, script, err);
}

void routine_close(struct routine *routine)
{
    if (routine)
        routine->close(routine);
}

void routine_run(struct routine *routine, const struct batch batches[SCRIPT_VARIABLES],
                 size_t members, const struct call *calls, size_t count)
{
    if (members > 0 && count > 0)
        routine->run(routine, batches, members, calls, count);
}
