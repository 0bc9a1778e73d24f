/* Convolutions of the sweeps' multiplicands. */
#include "gpu/residue/transform/sweeps_parts.h"

int sweeps_convolve(struct sweeps *sweeps, const struct convolution *convolution, struct error *err)
{
    if (!sweeps->convolver) {
        const struct spectrum spectrum = sweeps_spectrum(&sweeps->shape);
        sweeps->convolver =
            convolver_new(sweeps->launcher, &spectrum, table_of_pair_roots(&sweeps->shape));
    }
    const struct sequence *out = &convolution->out;
    for (size_t i = 0; sweeps->ledger && i < out->stretches; i++)
        for (size_t problem = 0; problem < convolution_problems(convolution); problem++)
            ledger_note_unknown(sweeps->ledger, stretch_members(&out->stretch[i], problem));
    sweeps->just_swept = (struct batch){0};
    return convolver_run(sweeps->convolver, convolution, err);
}

struct spectrum sweeps_spectrum(const struct shape *shape)
{
    const uint64_t pairs = shape_column_tiles(shape) * line_length(&shape->columns);
    return (struct spectrum){
        .field = shape->field,
        .ptx = shape->ptx,
        .scale_bits = shape->field->scale_bits,
        .pairs = pairs,
        .places = line_places(&shape->columns),
        .register_size = sweeps_register_size(shape),
        .minor_halves = 2 * pairs * integer_field.point_size,
    };
}
