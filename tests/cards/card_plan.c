/* Prints, as JSON, what owld would launch on a card that is not at hand: its first guess for an
 * exponent, its kernels for trial factoring, or those for curves on a resident ring. The product's
 * own code runs, on a launcher that only takes notes. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "gpu/device/launcher.h"
#include "gpu/device/program.h"
#include "gpu/ecm/edwards.h"
#include "gpu/residue/resident/known_answer.h"
#include "gpu/residue/transform/probe.h"
#include "gpu/tf/choose.h"
#include "tests/support/cards.h"

enum { SQUARINGS = 128, TF_EXPONENT = 136279841, TF_BITS = 77, CURVES_EXPONENT = 11213 };

extern const char cuda_cl[];

struct buffer {
    size_t size;
    bool is_used;
    struct buffer *next;
};

/* Kernels are built on several threads, but launched on one. */
struct kernel {
    json_t *notes;
};

static struct buffer *buffers;
static json_t *launched; /* the notes of each kernel, in the order of their first launches */

/* No kernel runs, so no shape can give its known answer. */
__typeof__(probe_open) __wrap_probe_open;
struct sweeps *__wrap_probe_open(struct device *device, const struct shape *shape,
                                 uint64_t exponent, struct error *err)
{
    return sweeps_open(device, shape, exponent, err);
}

__typeof__(known_answer_check) __wrap_known_answer_check;
int __wrap_known_answer_check(struct ring *ring, size_t members, struct error *err)
{
    return 0;
}

static struct buffer *allocate(struct launcher *launcher, size_t size, const void *data,
                               struct error *err)
{
    struct buffer *buffer = memory_new(1, sizeof *buffer);
    *buffer = (struct buffer){.size = size, .next = buffers};
    return buffers = buffer;
}

static void release(struct launcher *launcher, struct buffer *buffer)
{
}

static struct kernel *build(struct launcher *launcher, const char *source, const char *name,
                            unsigned registers, struct error *err)
{
    const bool extended = launcher == launcher->device->extended;
    struct kernel *kernel = memory_new(1, sizeof *kernel);
    kernel->notes = json_pack(
        "{ss ss+ ss si}", "name", name, "source", extended ? cuda_cl : "", source, "options",
        program_options(&launcher->device->info, registers).text, "register_limit", registers);
    return kernel;
}

static void discard(struct launcher *launcher, struct kernel *kernel)
{
    json_decref(kernel->notes);
    free(kernel);
}

static void note_buffer(const struct argument *argument)
{
    for (struct buffer *buffer = buffers; buffer; buffer = buffer->next)
        if (argument->size == sizeof(void *) &&
            memcmp(argument->value, &buffer, sizeof(void *)) == 0)
            buffer->is_used = true;
}

static int launch(struct launcher *launcher, const struct launch *launch, struct error *err)
{
    if (launcher != launcher->device->extended && (launch->local_memory || launch->overlaps))
        return error_set(err, ERROR_DEVICE, "this launch needs the extended launcher");
    json_t *notes = launch->kernel->notes;
    const json_int_t before = json_integer_value(json_object_get(notes, "launches"));
    if (before == 0)
        json_array_append(launched, notes);
    json_object_update_new(notes, json_pack("{sI sI sI sI}", "launches", before + 1, "groups",
                                            (json_int_t)launch->groups, "threads",
                                            (json_int_t)launch->threads, "launch_local_memory",
                                            (json_int_t)launch->local_memory));
    for (size_t i = 0; i < launch->count; i++)
        note_buffer(&launch->arguments[i]);
    return 0;
}

static struct side_event *send(struct launcher *launcher, const struct side_launch *side,
                               struct error *err)
{
    return launch(launcher, &side->launch, err) < 0 ? NULL : (struct side_event *)launcher;
}

static int collect(struct launcher *launcher, struct side_event *event, struct error *err)
{
    return 0;
}

static void forget_launches(void)
{
    size_t i = 0;
    json_t *notes = NULL;
    json_array_foreach (launched, i, notes)
        json_object_del(notes, "launches");
    json_array_clear(launched);
    for (struct buffer *buffer = buffers; buffer; buffer = buffer->next)
        buffer->is_used = false;
}

static void print_plan(const struct device_info *card, const char *plan, const char *shape,
                       unsigned squarings)
{
    static const char *const vendors[] = {"unknown", "nvidia", "amd", "intel"};
    const struct family *family = card->family;
    json_int_t memory = 0;
    for (const struct buffer *buffer = buffers; buffer; buffer = buffer->next)
        if (buffer->is_used)
            memory += (json_int_t)buffer->size;
    json_t *traits =
        json_pack("{ss ss ss sb si si si si si sI sI sI}", "name", card->name, "vendor",
                  vendors[family->vendor], "architecture", card->architecture, "has_fp64",
                  card->has_fp64, "wave", family->wave, "registers", family->registers,
                  "unit_registers", family->unit_registers, "unit_threads", family->unit_threads,
                  "unit_local_memory", family->unit_local_kib << 10, "max_group_size",
                  (json_int_t)card->max_group_size, "local_memory", (json_int_t)card->local_memory,
                  "extended_local_memory", (json_int_t)card->extended_local_memory);
    json_t *all = json_pack("{so ss ss si sI sO}", "card", traits, "plan", plan, "shape", shape,
                            "squarings", squarings, "memory", memory, "kernels", launched);
    json_dumpf(all, stdout, JSON_COMPACT);
    putchar('\n');
    json_decref(all);
}

static int plan_squaring(struct device *device, uint64_t exponent,
                         const struct ring_options *options, struct error *err)
{
    struct ring *ring = ring_open(device, exponent, options, err);
    struct residue *x = ring ? residue_new(ring, err) : NULL;
    if (!x)
        return -1;
    residue_square(x, x, 1);
    forget_launches();
    residue_square(x, x, SQUARINGS);
    ring_wait(ring, err); /* which misses the tiles that no kernel has counted */
    print_plan(&device->info, ring_describe(ring), ring_shape(ring), SQUARINGS);
    ring_close(ring);
    return 0;
}

/* A routine's kernel, and that of the plain operations. */
static int plan_curves(struct device *device, struct ring_options options, struct error *err)
{
    options.batch = 1000;
    options.terms = script_terms(edwards_script(false));
    struct ring *ring = ring_open(device, CURVES_EXPONENT, &options, err);
    struct batch x, batches[SCRIPT_VARIABLES];
    if (!ring || batch_new(&x, ring, ring_full_batch(ring), err) < 0)
        return -1;
    if (!ring->backend->open_routine)
        return error_set(err, ERROR_DEVICE, "no resident ring fits");
    struct routine *routine = ring->backend->open_routine(ring, edwards_script(false), err);
    if (!routine)
        return -1;
    for (size_t v = 0; v < SCRIPT_VARIABLES; v++)
        batches[v] = x;
    routine_run(routine, batches, x.count, &(struct call){0}, 1);
    batch_square(x, just(x));
    print_plan(&device->info, ring_describe(ring), ring_shape(ring), 0);
    routine_close(routine);
    ring_close(ring);
    return 0;
}

/* One plan for each tester that timing would choose among. */
static int plan_factoring(struct device *device, enum transform_choice arithmetic,
                          struct error *err)
{
    const struct tf_range range = tf_level(TF_EXPONENT, TF_BITS);
    if (arithmetic == TRANSFORM_AUTO)
        arithmetic = family_has_fast_fp64(device->info.family) ? TRANSFORM_FP64 : TRANSFORM_INTEGER;
    for (const struct tf_tester *tester = tf_testers; tester < tf_testers + TF_TESTERS; tester++) {
        if (tester->arithmetic != arithmetic || !tf_tester_serves(tester, &device->info, &range))
            continue;
        struct tf_method method = tf_plain_method(&device->info, tester);
        method.specialised = true;
        struct tf_search *search = tf_search_new(device, device->info.memory / 2);
        forget_launches();
        if (tf_search_begin(search, &range, (struct tf_cursor){0}, &method, err) < 0)
            return -1;
        print_plan(&device->info, tester->name, "", 0);
        tf_search_free(search);
    }
    return 0;
}

static struct ring_options options_named(const char *name)
{
    if (strcmp(name, "auto") == 0)
        return (struct ring_options){TRANSFORM_AUTO};
    if (strcmp(name, "fp64") == 0)
        return (struct ring_options){TRANSFORM_FP64};
    if (strcmp(name, "integer") == 0)
        return (struct ring_options){TRANSFORM_INTEGER};
    return (struct ring_options){.shape = name};
}

int main(int argc, char **argv)
{
    struct device device = {.cache_dir = -1, .root = &device, .findings = json_object()};
    if (argc != 4 || !posed_card_named(argv[1], &device.info)) {
        fputs("usage: card_plan CARD EXPONENT|tf|ecm auto|fp64|integer|SHAPE\nThe cards:\n",
              stderr);
        for (size_t i = 0; i < POSED_CARDS; i++)
            fprintf(stderr, "  %s\n", posed_card(i).name);
        return 2;
    }
    struct launcher ordinary = posed_launcher(&device);
    ordinary.allocate = allocate;
    ordinary.release = release;
    ordinary.build = build;
    ordinary.discard = discard;
    ordinary.launch = launch;
    ordinary.send = send;
    ordinary.collect = collect;
    struct launcher extended = ordinary;
    device.opencl = &ordinary;
    device.extended = device.info.extended_local_memory ? &extended : NULL;
    launched = json_array();

    struct error err;
    const struct ring_options options = options_named(argv[3]);
    int rc = 0;
    if (strcmp(argv[2], "tf") == 0)
        rc = plan_factoring(&device, options.transform, &err);
    else if (strcmp(argv[2], "ecm") == 0)
        rc = plan_curves(&device, options, &err);
    else
        rc = plan_squaring(&device, strtoull(argv[2], NULL, 10), &options, &err);
    if (rc < 0)
        fprintf(stderr, "card_plan: %s\n", err.text);
    return rc < 0 ? 1 : 0;
}
