/* Fibres are independent, so the launches take a slice of them at a time. That is what lets a long
 * convolution make do with a little scratch memory, and leave its inputs as they are. */
#include "gpu/residue/transform/convolver.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/residue/transform/convolution_kernel.h"
#include "gpu/residue/transform/convolution_task.h"
#include "gpu/residue/transform/seal.h"

/* In pairs of points: the most in a launch, and the least that is worth building a kernel for. */
enum { LAUNCH_PAIRS = 1 << 27, LARGE_PAIRS = 1 << 26 };
enum { BODY = 16 };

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
    uint64_t scratch_limit;                     /* half of what the device last refused */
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
    self->scratch_limit = UINT64_MAX;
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

static int build(struct convolver *self, const struct radices *radices, struct error *err)
{
    struct kernel **kernel = &self->kernels[radices->line[FIRST]];
    if (*kernel)
        return 0;
    const struct device_info *device = &self->launcher->device->info;
    char *source = convolution_source(device, &self->spectrum, self->extended, radices);
    *kernel = self->launcher->build(self->launcher, source, "convolve",
                                    convolution_registers(device), err);
    free(source);
    return *kernel ? 0 : -1;
}

static int launch(const struct convolver *self, const struct length *length,
                  const struct packet *packet, bool overlaps, struct error *err)
{
    if (packet->overflows)
        return error_set(err, ERROR_INPUT, "a convolution's operands lie in too many pieces");
    struct buffer *twiddles = length->twiddles.buffer;
    struct buffer *duals = length->duals.buffer ? length->duals.buffer : twiddles;
    struct argument arguments[4 + TASK_BUFFERS] = {ARGUMENT(packet->task), BUFFER(twiddles),
                                                   BUFFER(duals), BUFFER(self->roots.buffer)};
    for (size_t i = 0; i < TASK_BUFFERS; i++)
        arguments[4 + i] = BUFFER(packet->buffers[i]);

    const struct pass *pass = &packet->task.pass;
    const size_t across = howmany(packet->task.fibres, (size_t)1 << pass->abreast_bits);
    const struct launch launch = {
        .kernel = self->kernels[length->plan.radices.line[FIRST]],
        .groups = across * pass_tiles(pass, length->plan.length),
        .threads = pass->threads,
        .arguments = arguments,
        .count = COUNT_OF(arguments),
        .overlaps = overlaps,
        .local_memory = self->extended ? pass_points(pass) * self->spectrum.field->point_size : 0,
    };
    return self->launcher->launch(self->launcher, &launch, err);
}

static size_t slices_at_once(const struct convolver *self)
{
    return self->means.can_overlap ? 2 : 1;
}

/* The fibres of a slice: a whole number of every pass's tiles, if the scratch memory allows. */
static size_t slice_size(const struct convolver *self, const struct convolution_plan *plan,
                         size_t fibres)
{
    size_t most = MAX(LAUNCH_PAIRS / plan->length, 1), abreast = 1;
    for (size_t i = 0; i < plan->pass_count; i++)
        abreast = MAX(abreast, (size_t)1 << plan->passes[i].abreast_bits);
    if (plan->pass_count > 1) {
        const uint64_t each =
            slices_at_once(self) * 4 * plan->length * self->spectrum.field->point_size;
        most = MAX(self->means.scratch / each, abreast);
        most = MIN(most, convolution_scratch(plan->length) / each);
        most = MIN(most, MAX(self->scratch_limit / each, 1));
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

/* Sets the size of the slices, which are made smaller if the device is short of memory. */
static int take_scratch(struct convolver *self, struct slice *slice, size_t size, struct error *err)
{
    for (;; size /= 2) {
        slice->fibres = (uint32_t)size;
        slice->scratch = scratch_layout(self, slice->plan, size);
        const uint64_t bytes =
            slices_at_once(self) * 2 * slice->plan->length * slice->scratch.bodies * BODY;
        if (slice->plan->pass_count == 1 || bytes <= self->scratch_size)
            break;
        self->launcher->release(self->launcher, self->scratch);
        self->scratch = self->launcher->allocate(self->launcher, bytes, NULL, err);
        self->scratch_size = self->scratch ? bytes : 0;
        if (self->scratch)
            break;
        if (err->kind != ERROR_MEMORY || size == 1)
            return -1;
        self->scratch_limit = bytes / 2;
    }
    slice->scratch_buffer = self->scratch;
    return 0;
}

/* The slice of that number, given one of the full size. */
static struct slice slice_number(const struct convolver *self, struct slice slice, size_t number,
                                 size_t fibres)
{
    const size_t first = number * slice.fibres;
    slice.fibres = (uint32_t)MIN(slice.fibres, fibres - first);
    slice.part = (uint32_t)(number % slices_at_once(self));
    slice.ring.first_pair = (uint32_t)(first % self->spectrum.pairs);
    slice.ring.first_problem = (uint32_t)(first / self->spectrum.pairs);
    return slice;
}

/* Slices that go side by side take turns, so that no launch depends on the one just before it. */
static int run_slices(const struct convolver *self, const struct length *length,
                      const struct slice *full, size_t fibres, struct error *err)
{
    const size_t slices = howmany(fibres, full->fibres);
    bool follows = false;
    for (size_t first = 0; first < slices; first += slices_at_once(self)) {
        const size_t count = MIN(slices_at_once(self), slices - first);
        for (size_t turn = 0; turn < count * slice_launches(full); turn++) {
            const struct slice slice = slice_number(self, *full, first + turn % count, fibres);
            const struct packet packet = slice_packet(&slice, turn / count);
            if (launch(self, length, &packet, follows && count > 1, err) < 0)
                return -1;
            follows = true;
        }
    }
    return 0;
}

int convolver_run(struct convolver *self, const struct convolution *convolution, struct error *err)
{
    const struct spectrum *spectrum = &self->spectrum;
    const size_t fibres = spectrum->pairs * convolution_problems(convolution);
    const size_t least = convolution_length(convolution);
    if (least > CONVOLUTION_MAX_LENGTH)
        return error_set(err, ERROR_INPUT, "a convolution of length %zu is longer than %d", least,
                         CONVOLUTION_MAX_LENGTH);
    const bool is_large = fibres * least >= LARGE_PAIRS;
    const struct length *length =
        find_length(self, convolution_round_up(&self->means, least, is_large), err);
    if (!length || build(self, &length->plan.radices, err) < 0)
        return -1;
    if (upload(self, &self->roots, self->roots_on_host, err) < 0)
        return -1;

    struct slice full = {convolution, &length->plan};
    full.ring = (struct task_layout){(uint32_t)spectrum->pairs, (uint32_t)spectrum->places,
                                     (uint32_t)(spectrum->register_size / BODY),
                                     (uint32_t)(spectrum->minor_halves / BODY)};
    if (take_scratch(self, &full, slice_size(self, full.plan, fibres), err) < 0)
        return -1;
    return run_slices(self, length, &full, fibres, err);
}
