/* plan.h: guesses good shapes for a device, from a model of their cost. */
#pragma once

#include "gpu/device/discover.h"
#include "gpu/residue/transform/ladder.h"
#include "gpu/residue/transform/shape.h"

enum { MAX_PLANS = 6 };

struct plans {
    size_t count;
    struct shape shapes[MAX_PLANS]; /* the cheapest first */
    double costs[MAX_PLANS];
};

/* Shapes for the shortest few lengths that meet the demand; there may be none. A `plain` shape is
 * portable OpenCL within the limits that the device reports. */
void plan_shapes(struct plans *plans, const struct device_info *device, const struct field *field,
                 struct demand demand, bool plain);

/* The same for all the fields that the choice allows, in the order in which to try them. Returns
 * how many have a plan. */
size_t plan_fields(struct plans plans[FIELDS], const struct device_info *device,
                   enum transform_choice choice, struct demand demand, bool plain);

/* The members of a launch: enough to fill the device, if the demand has so many. */
size_t plan_members(const struct device_info *device, uint64_t length, struct demand demand);

/* The best guess for just this length. Returns false if the device has room for none. */
bool plan_exact_length(struct shape *shape, const struct device_info *device,
                       const struct field *field, uint64_t length);
