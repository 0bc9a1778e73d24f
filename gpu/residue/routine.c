#include "gpu/residue/routine.h"

struct routine *routine_open(struct ring *ring, const struct script *script, struct error *err)
{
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
