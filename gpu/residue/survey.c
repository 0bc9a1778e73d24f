#include "gpu/residue/survey.h"

#include <inttypes.h>

#include "gpu/residue/transform/plan.h"
#include "gpu/residue/transform/timing.h"

json_t *survey_lengths(const struct device_info *device, enum transform_choice choice)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < FIELDS; i++) {
        const struct field *field = fields[i];
        for (uint64_t length = 0;
             field_is_allowed(field, device, choice) && (length = ladder_next(field, length));) {
            const struct range range = ladder_range(field, length);
            struct shape shape;
            if (range.least <= range.most && plan_exact_length(&shape, device, field, length))
                json_array_append_new(rows, json_pack("{ss sI sI sI ss}", "transform", field->name,
                                                      "length", (json_int_t)length, "min_exponent",
                                                      (json_int_t)range.least, "max_exponent",
                                                      (json_int_t)range.most, "shape",
                                                      shape_name(&shape).text));
        }
    }
    return rows;
}

json_t *survey_kernels(struct device *device, uint64_t exponent, const struct ring_options *options,
                       struct error *err)
{
    struct ring *ring = ring_open(device, exponent, options, err);
    if (!ring)
        return NULL;
    struct shape shape;
    const bool has_kernels = shape_parse(ring_shape(ring), &shape);
    ring_close(ring);
    if (!has_kernels) {
        error_set(err, ERROR_INPUT, "exponents below %u use no kernels", MIN_DEVICE_EXPONENT);
        return NULL;
    }
    json_t *times = timing_of_kernels(device, &shape, exponent, err);
    return times ? json_pack("{ss so}", "shape", shape_name(&shape).text, "microseconds", times)
                 : NULL;
}

int survey_check_shape(const char *name, uint64_t exponent, struct error *err)
{
    struct shape shape;
    if (!shape_parse(name, &shape))
        return error_set(err, ERROR_INPUT, "\"%s\" is no shape; `owld bench --lengths` shows some",
                         name);
    if (exponent && !ladder_serves(shape.field, shape_length(&shape), (struct demand){exponent}))
        return error_set(err, ERROR_INPUT,
                         "that shape's %" PRIu64 " words do not suit exponent %" PRIu64,
                         shape_length(&shape), exponent);
    return 0;
}
