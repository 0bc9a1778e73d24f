#include "gpu/residue/convoy.h"

int convoy_advise(struct convoy_advice *advice, struct device *device, uint64_t exponent,
                  const struct ring_options *options, struct error *err)
{
    (void)device, (void)exponent, (void)options, (void)err;
    *advice = (struct convoy_advice){.tests = 1, .most_exponent = RING_MAX_EXPONENT};
    return 0;
}
