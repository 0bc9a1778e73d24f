/* Fibres are independent, so the launches take a slice of them at a time. That is what lets a long
 * convolution make do with a little scratch memory, and leave its inputs as they are. */
#include "gpu/residue/transform/convolver.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/residue/transform/convolution_kernel.h"
#include "gpu/residue/transform/members.h"
#include "gpu/residue/transform/seal.h"

/* In pairs of points: the most in a launch, and the least that is worth building a kernel for. */
enum { LAUNCH_PAIRS = 1 << 27, LARGE_PAIRS = 1 << 26 };
enum { BODY = 16 };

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

struct sealed {
    struct buffer *buffer;
    struct seal seal;
};

/* A length that has been used. */
struct length {
    struct convolution_plan plan;
    struct sealed twiddles, duals;
    bool is_audited; /* since it was last used */
    SLIST_ENTRY(length) link;
};

struct convolver {
    struct launcher *launcher;
    struct spectrum spectrum;
    bool extended;
    struct convolution_means means;
    struct table roots_on_host;
    struct sealed roots;
    struct buffer *scratch;
    uint64_t scratch_size;
    struct kernel *kernels[MAX_LINE_RADIX + 1]; /* by first radix */
    SLIST_HEAD(, length) lengths;
};

struct convolver *convolver_new(struct launcher *launcher, const struct spectrum *spectrum,
                                struct table roots)
{
    struct convolver *self = memory_new(1, sizeof *self);
    self->launcher = launcher;
    self->spectrum = *spectrum;
    self->extended = launcher == launcher->device->extended;
    self->means = convolution_means(&launcher->device->info, spectrum, self->extended);
    self->roots_on_host = roots;
    return self;
}

void convolver_free(struct convolver *self)
{
    if (!self)
        return;
    struct launcher *launcher = self->launcher;
    while (!SLIST_EMPTY(&self->lengths)) {
        struct length *length = SLIST_FIRST(&self->lengths);
        SLIST_REMOVE_HEAD(&self->lengths, link);
        launcher->release(launcher, length->twiddles.buffer);
        launcher->release(launcher, length->duals.buffer);
        free(length);
    }
    for (size_t i = 0; i < COUNT_OF(self->kernels); i++)
        if (self->kernels[i])
            launcher->discard(launcher, self->kernels[i]);
    launcher->release(launcher, self->roots.buffer);
    launcher->release(launcher, self->scratch);
    free(self->roots_on_host.data);
    free(self);
}

static int upload(struct convolver *self, struct sealed *sealed, struct table table,
                  struct error *err)
{
    if (sealed->buffer)
        return 0;
    sealed->buffer = self->launcher->allocate(self->launcher, table.size, table.data, err);
    if (!sealed->buffer)
        return -1;
    sealed->seal = seal_of(table.data, table.size);
    return 0;
}

/* A wrong table, unlike a wrong point, can spoil all frequencies alike and leave no round-off. */
int convolver_audit(struct convolver *self, struct error *err)
{
    if (!self)
        return 0;
    struct length *length = NULL;
    SLIST_FOREACH(length, &self->lengths, link)
    {
        const struct sealed tables[] = {length->twiddles, length->duals, self->roots};
        for (size_t i = 0; i < COUNT_OF(tables) && !length->is_audited; i++) {
            const int broken =
                seal_is_broken(tables[i].seal, self->launcher, tables[i].buffer, err);
            if (broken != 0)
                return broken;
        }
        length->is_audited = true;
    }
    return 0;
}

/* In a finite field, roots of odd order are not undone by their conjugates; see field.h. */
static int upload_twiddles(struct convolver *self, struct length *length, struct error *err)
{
    const struct field *field = self->spectrum.field;
    const struct table table = convolution_twiddles(&length->plan, field);
    int rc = upload(self, &length->twiddles, table, err);
    if (rc == 0 && field->odd_orders && !powerof2(length->plan.length)) {
        const struct table duals = {memory_new(table.size, 1), table.size};
        for (size_t at = 0; at < table.size; at += field->point_size)
            field->dual(duals.data + at, table.data + at, 1);
        rc = upload(self, &length->duals, duals, err);
        free(duals.data);
    }
    free(table.data);
    return rc;
}

static struct length *find_length(struct convolver *self, size_t wanted, struct error *err)
{
    struct length *length = NULL;
    SLIST_FOREACH(length, &self->lengths, link)
    {
        if (length->plan.length == wanted) {
            length->is_audited = false;
            return length;
        }
    }
    length = memory_new(1, sizeof *length);
    length->plan = convolution_plan(&self->means, wanted);
    SLIST_INSERT_HEAD(&self->lengths, length, link);
    return upload_twiddles(self, length, err) < 0 ? NULL : length;
}

static struct kernel *find_kernel(struct convolver *self, const struct radices *radices,
                                  struct error *err)
{
    struct kernel **kernel = &self->kernels[radices->line[FIRST]];
    if (!*kernel) {
        const struct device_info *device = &self->launcher->device->info;
        char *source = convolution_source(device, &self->spectrum, self->extended, radices);
        *kernel = self->launcher->build(self->launcher, source, "convolve",
                                        convolution_registers(device), err);
        free(source);
    }
    return *kernel;
}

static int reserve_scratch(struct convolver *self, uint64_t size, struct error *err)
{
    if (size <= self->scratch_size)
        return 0;
    self->launcher->release(self->launcher, self->scratch);
    self->scratch = self->launcher->allocate(self->launcher, size, NULL, err);
    self->scratch_size = self->scratch ? size : 0;
    return self->scratch ? 0 : -1;
}

/* Some fibres of a convolution, and the part of the scratch memory that they have. */
struct slice {
    struct convolver *convolver;
    const struct convolution *convolution;
    const struct length *length;
    struct kernel *kernel;
    struct task_layout ring, scratch;
    uint32_t fibres, part;
};

/* One launch of it. */
struct packet {
    struct task task;
    struct buffer *buffers[TASK_BUFFERS];
    bool overflows;
};

static uint32_t name_buffer(struct packet *packet, struct buffer *buffer)
{
    for (uint32_t i = 0; i < TASK_BUFFERS; i++)
        if (!packet->buffers[i] || packet->buffers[i] == buffer) {
            packet->buffers[i] = buffer;
            return i;
        }
    packet->overflows = true;
    return NO_BUFFER;
}

/* `count` is the task's count of inputs or, once those are complete, of outputs. */
static void add_stretch(struct packet *packet, uint32_t *count, struct task_stretch stretch)
{
    const uint32_t at = packet->task.inputs + packet->task.outputs;
    if (at == TASK_STRETCHES) {
        packet->overflows = true;
        return;
    }
    packet->task.stretches[at] = stretch;
    ++*count;
}

static void add_sequence(struct packet *packet, uint32_t *count, const struct sequence *sequence,
                         uint32_t operand, size_t first_degree)
{
    for (size_t i = 0; i < sequence->stretches; i++) {
        const struct stretch *stretch = &sequence->stretch[i];
        struct batch start = stretch->start;
        if (start.count == 1)
            start = batch_spaced(batch_member(start, 0), 0, 1, 0);
        add_stretch(packet, count,
                    (struct task_stretch){
                        .buffer = name_buffer(packet, start.store->buffer),
                        .operand = operand,
                        .from = (uint32_t)first_degree,
                        .to = (uint32_t)(first_degree + stretch->count),
                        .step = (int32_t)stretch->step,
                        .start = members_of(start),
                    });
        first_degree += stretch->count;
    }
}

static void read_ring(struct packet *packet, const struct slice *slice,
                      const struct sequence *sequence, uint32_t operand)
{
    struct task *task = &packet->task;
    task->source = slice->ring;
    add_sequence(packet, &task->inputs, sequence, operand, 0);
    const uint32_t count = (uint32_t)sequence->count, length = (uint32_t)slice->length->plan.length;
    if (count < length)
        add_stretch(packet, &task->inputs,
                    (struct task_stretch){NO_BUFFER, operand, count, length, .start.run = 1});
}

static void write_ring(struct packet *packet, const struct slice *slice)
{
    packet->task.destination = slice->ring;
    packet->task.scales = true;
    add_sequence(packet, &packet->task.outputs, &slice->convolution->out, 0,
                 slice->convolution->first);
}

/* A slice's scratch memory has two halves, each a sequence of registers that are just as long. */
static struct task_stretch scratch_half(struct packet *packet, const struct slice *slice,
                                        uint32_t half, uint32_t operand)
{
    const uint32_t length = (uint32_t)slice->length->plan.length;
    const uint32_t buffer = name_buffer(packet, slice->convolver->scratch);
    return (struct task_stretch){buffer, operand, .to = length, .step = 1,
                                 .start = {(2 * slice->part + half) * length, 1}};
}

static void read_scratch(struct packet *packet, const struct slice *slice, uint32_t half,
                         uint32_t operand)
{
    packet->task.source = slice->scratch;
    add_stretch(packet, &packet->task.inputs, scratch_half(packet, slice, half, operand));
}

static void write_scratch(struct packet *packet, const struct slice *slice, uint32_t half)
{
    packet->task.destination = slice->scratch;
    add_stretch(packet, &packet->task.outputs, scratch_half(packet, slice, half, 0));
}

static size_t steps_of(const struct convolution_plan *plan)
{
    return 3 * plan->pass_count - 2;
}

/* The outer passes of each operand, the core pass, and the outer passes undone. */
static struct packet packet_of_step(const struct slice *slice, size_t step)
{
    const struct convolution_plan *plan = &slice->length->plan;
    const struct sequence *operands[] = {&slice->convolution->a, &slice->convolution->b};
    const size_t outer = plan->pass_count - 1;
    struct packet packet = {{.ring = slice->ring, .fibres = slice->fibres}};
    if (step < 2 * outer) {
        const uint32_t half = (uint32_t)(step / outer);
        packet.task.pass = plan->passes[step % outer];
        if (step % outer == 0)
            read_ring(&packet, slice, operands[half], 0);
        else
            read_scratch(&packet, slice, half, 0);
        write_scratch(&packet, slice, half);
        return packet;
    }

    const size_t pass = 3 * outer - step;
    packet.task.pass = plan->passes[pass];
    if (pass < outer) {
        packet.task.pass.kind = INVERSE_PASS;
        read_scratch(&packet, slice, 0, 0);
    }
    for (uint32_t operand = 0; pass == outer && operand < 2; operand++) {
        if (outer == 0)
            read_ring(&packet, slice, operands[operand], operand);
        else
            read_scratch(&packet, slice, operand, operand);
    }
    if (pass == 0)
        write_ring(&packet, slice);
    else
        write_scratch(&packet, slice, 0);
    return packet;
}

static int launch(const struct slice *slice, const struct packet *packet, bool overlaps,
                  struct error *err)
{
    if (packet->overflows)
        return error_set(err, ERROR_INPUT, "a convolution's operands lie in too many pieces");
    const struct convolver *self = slice->convolver;
    const struct length *length = slice->length;
    struct buffer *twiddles = length->twiddles.buffer;
    struct buffer *duals = length->duals.buffer ? length->duals.buffer : twiddles;
    struct argument arguments[4 + TASK_BUFFERS] = {ARGUMENT(packet->task), BUFFER(twiddles),
                                                   BUFFER(duals), BUFFER(self->roots.buffer)};
    for (size_t i = 0; i < TASK_BUFFERS; i++)
        arguments[4 + i] = BUFFER(packet->buffers[i]);

    const struct pass *pass = &packet->task.pass;
    const size_t across = howmany(slice->fibres, (size_t)1 << pass->abreast_bits);
    const struct launch launch = {
        .kernel = slice->kernel,
        .groups = across * pass_tiles(pass, length->plan.length),
        .threads = pass->threads,
        .arguments = arguments,
        .count = COUNT_OF(arguments),
        .overlaps = overlaps && self->means.can_overlap,
        .local_memory = self->extended ? pass_points(pass) * self->spectrum.field->point_size : 0,
    };
    return self->launcher->launch(self->launcher, &launch, err);
}

/* Slices that go side by side take turns, so no launch depends on the one just before it. */
static int run_slices(const struct slice *slices, size_t count, bool follows, struct error *err)
{
    for (size_t step = 0; step < steps_of(&slices->length->plan); step++)
        for (size_t i = 0; i < count; i++) {
            const struct packet packet = packet_of_step(&slices[i], step);
            if (launch(&slices[i], &packet, follows && count > 1, err) < 0)
                return -1;
            follows = true;
        }
    return 0;
}

/* The fibres of a slice: a whole number of every pass's tiles, if the scratch memory allows. */
static size_t slice_size(const struct convolver *self, const struct convolution_plan *plan,
                         size_t fibres, size_t parts)
{
    size_t most = MAX(LAUNCH_PAIRS / plan->length, 1), abreast = 1;
    for (size_t i = 0; i < plan->pass_count; i++)
        abreast = MAX(abreast, (size_t)1 << plan->passes[i].abreast_bits);
    if (plan->pass_count > 1) {
        const uint64_t each = parts * 4 * plan->length * self->spectrum.field->point_size;
        most = MAX(self->means.scratch / each, abreast);
        most = MIN(most, convolution_scratch(plan->length) / each);
    }
    while (abreast > most)
        abreast /= 2;
    return MIN(most / abreast * abreast, roundup(fibres, abreast));
}

/* A tile of the core pass has its points of each coefficient side by side. */
static struct task_layout scratch_layout(const struct convolver *self,
                                         const struct convolution_plan *plan, size_t slice)
{
    size_t places = (size_t)1 << plan->passes[plan->pass_count - 1].abreast_bits;
    while (slice % places != 0)
        places /= 2;
    return (struct task_layout){
        .pairs = (uint32_t)slice,
        .places = (uint32_t)places,
        .bodies = (uint32_t)(2 * slice * self->spectrum.field->point_size / BODY),
        .minor_halves = (uint32_t)(2 * slice),
    };
}

int convolver_run(struct convolver *self, const struct convolution *convolution, struct error *err)
{
    const struct spectrum *spectrum = &self->spectrum;
    const size_t fibres = spectrum->pairs * convolution_problems(convolution);
    const size_t least = convolution_length(convolution);
    const bool is_large = fibres * least >= LARGE_PAIRS;
    struct slice slice = {self, convolution};
    slice.length = find_length(self, convolution_round_up(&self->means, least, is_large), err);
    if (!slice.length || upload(self, &self->roots, self->roots_on_host, err) < 0)
        return -1;
    const struct convolution_plan *plan = &slice.length->plan;
    slice.kernel = find_kernel(self, &plan->radices, err);
    if (!slice.kernel)
        return -1;

    const size_t parts = self->means.can_overlap ? 2 : 1;
    const size_t size = slice_size(self, plan, fibres, parts);
    slice.scratch = scratch_layout(self, plan, size);
    if (plan->pass_count > 1 &&
        reserve_scratch(self, parts * 2 * plan->length * slice.scratch.bodies * BODY, err) < 0)
        return -1;
    slice.ring = (struct task_layout){(uint32_t)spectrum->pairs, (uint32_t)spectrum->places,
                                      (uint32_t)(spectrum->register_size / BODY),
                                      (uint32_t)(spectrum->minor_halves / BODY)};
    for (size_t done = 0; done < fibres;) {
        const bool follows = done > 0;
        struct slice slices[2] = {slice, slice};
        for (slice.part = 0; slice.part < parts && done < fibres; slice.part++) {
            slice.fibres = (uint32_t)MIN(size, fibres - done);
            slice.ring.first_pair = (uint32_t)(done % spectrum->pairs);
            slice.ring.first_problem = (uint32_t)(done / spectrum->pairs);
            slices[slice.part] = slice;
            done += slice.fibres;
        }
        if (run_slices(slices, slice.part, follows, err) < 0)
            return -1;
    }
    return 0;
}
