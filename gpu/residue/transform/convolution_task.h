/* convolution_task.h: what each launch of kernels/convolve.cl is told to do. */
#pragma once

#include "gpu/residue/transform/convolution_plan.h"
#include "gpu/residue/transform/members.h"

/* A launch names so many allocations and stretches, within the 1 KB that any device allows. A
 * stretch of no allocation is zeros. */
enum { TASK_BUFFERS = 8, TASK_STRETCHES = 16, NO_BUFFER = TASK_BUFFERS };

/* These three are as the kernel has them. */
struct task_stretch {
    uint32_t buffer, operand, from, to;
    int32_t step;
    struct members start;
};

struct task_layout {
    uint32_t pairs, places, bodies, minor_halves, first_pair, first_problem;
};

struct task {
    struct pass pass;
    struct task_layout ring, source, destination;
    uint32_t fibres, inputs, outputs, scales;
    struct task_stretch stretches[TASK_STRETCHES];
};

/* Some fibres of a convolution, and the part of the scratch memory that they have. */
struct slice {
    const struct convolution *convolution;
    const struct convolution_plan *plan;
    struct buffer *scratch_buffer;
    struct task_layout ring, scratch;
    uint32_t fibres, part;
};

/* A task, with the allocations that its stretches name. */
struct packet {
    struct task task;
    struct buffer *buffers[TASK_BUFFERS];
    bool overflows; /* it has no room for them all, and must not be launched */
};

/* A slice's launches are the outer passes of each operand, the core pass, and the outer passes
 * undone. */
size_t slice_launches(const struct slice *slice);
struct packet slice_packet(const struct slice *slice, size_t launch);
