#include "gpu/residue/convolution.h"

#include <assert.h>
#include <math.h>
#include <sys/param.h>

#include "gpu/residue/backend.h"
#include "gpu/residue/transform/convolution_plan.h"

struct batch stretch_members(const struct stretch *stretch, size_t problem)
{
    const struct batch start = stretch->start;
    const size_t first = batch_index(start, start.count == 1 ? 0 : problem);
    return batch_spaced(batch_of(start.store), first, stretch->count, stretch->step);
}

void sequence_add_stretch(struct sequence *sequence, struct stretch stretch)
{
    if (stretch.count == 0)
        return;
    assert(sequence->stretches < SEQUENCE_STRETCHES);
    sequence->stretch[sequence->stretches++] = stretch;
    sequence->count += stretch.count;
}

void sequence_add(struct sequence *sequence, struct batch x)
{
    if (x.count > 0)
        sequence_add_stretch(sequence, (struct stretch){batch_member(x, 0), x.count, x.leap});
}

struct sequence sequence_of(struct batch x)
{
    struct sequence sequence = {0};
    sequence_add(&sequence, x);
    return sequence;
}

struct sequence sequence_symmetric(struct batch h)
{
    struct sequence sequence = sequence_of(batch_spaced(h, h.count - 1, h.count - 1, -1));
    sequence_add(&sequence, h);
    return sequence;
}

size_t convolution_problems(const struct convolution *convolution)
{
    return convolution->out.stretch[0].start.count;
}

size_t convolution_length(const struct convolution *convolution)
{
    if (convolution->cycle)
        return convolution->cycle;
    /* The coefficients that wrap round must land below the first that is wanted. */
    const size_t a = convolution->a.count, b = convolution->b.count, first = convolution->first;
    return MAX(MAX(a, b), MAX(first + convolution->out.count, a + b - 1 - first));
}

void convolve(const struct convolution *convolution)
{
    if (convolution_problems(convolution) == 0)
        return;
    struct ring *ring = convolution->out.stretch[0].start.store->ring;
    ring->backend->convolve(ring, convolution);
}

/* The round-off of the transform across grows with its stages. */
unsigned convolution_terms(size_t shorter)
{
    return (unsigned)ceil((double)shorter * (1 + log2(2 * (double)shorter) / 16));
}

/* For FP64 on an H100, measured up to 2^18. The steps are where its plan changes. */
double convolution_cost(size_t length)
{
    static const struct {
        size_t up_to;
        double each;
    } costs[] = {
        {64, 0.52},     {896, 0.7},     {1792, 1.05},   {3584, 1.5},
        {1 << 14, 2.0}, {1 << 17, 2.3}, {7 << 16, 3.6}, {SIZE_MAX, 4.8},
    };
    const struct convolution_means means = {&fp64_field, .wide_radices = true};
    length = convolution_round_up(&means, length, true);
    size_t i = 0;
    while (length > costs[i].up_to)
        i++;
    return costs[i].each * (double)length;
}

uint64_t convolution_scratch(size_t length)
{
    return MAX(UINT64_C(256) << 20, 1024 * (uint64_t)length);
}
