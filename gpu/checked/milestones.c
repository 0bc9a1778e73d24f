#include "gpu/checked/milestones.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/field.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "gpu/kind/kind.h"

/* Where Prime95 sends PrimeNet a residue: once early, and then at a fixed spacing. */
enum { FIRST_INTERIM = 500000, INTERIM_SPACING = 5000000 };

/* In squarings. A GPU stands still while a residue is read, and in a convoy it could have done many
 * more meanwhile. tests/bench/milestone_cost.c measures these. */
enum { COST_ON_CPU = 3, COST_ON_GPU = 250, COST_IN_CONVOY = 450 };

static void append(struct milestones *milestones, struct milestone milestone)
{
    milestones->list =
        memory_resize(milestones->list, milestones->count + 1, sizeof *milestones->list);
    milestones->list[milestones->count++] = milestone;
}

static int restore(void *data, const struct snapshot *snapshot, struct error *err)
{
    struct milestones *milestones = data;
    const json_t *list = json_object_get(snapshot->fields, "residues");
    milestones->count = 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        const uint64_t iteration = field_integer(entry, "iteration");
        const char *res64 = field_text(entry, "res64");
        const bool ascends = i == 0 || iteration > milestones->list[i - 1].iteration;
        if (!ascends || !text_is_made_of(res64, "0123456789abcdef")) {
            milestones->count = 0;
            return error_set(err, ERROR_DAMAGED, "it is no list of residues");
        }
        append(milestones, (struct milestone){iteration, strtoull(res64, NULL, 16)});
    }
    milestones->confirmed = milestones->count;
    return 0;
}

static json_t *list_confirmed(const struct milestones *milestones)
{
    json_t *list = json_array();
    for (size_t i = 0; i < milestones->confirmed; i++) {
        const struct milestone *milestone = &milestones->list[i];
        json_array_append_new(list,
                              json_pack("{sI so}", "iteration", (json_int_t)milestone->iteration,
                                        "res64", json_sprintf("%016" PRIx64, milestone->res64)));
    }
    return list;
}

/* Close together at first, for a quick comparison. */
static uint64_t spacing_after(uint64_t iteration)
{
    if (iteration < 20000)
        return 1000;
    if (iteration < 100000)
        return 10000;
    if (iteration < 1000000)
        return 100000;
    return 1000000;
}

uint64_t milestones_next(const struct milestones *milestones, uint64_t iteration)
{
    if (!milestones->least_spacing)
        return UINT64_MAX;
    const uint64_t spacing = MAX(spacing_after(iteration), milestones->least_spacing);
    const uint64_t next = iteration - iteration % spacing + spacing;
    if (iteration < FIRST_INTERIM)
        return MIN(next, FIRST_INTERIM);
    return next;
}

unsigned milestones_cost(const struct work_setup *setup)
{
    if (!setup->device || !setup->device->info.is_gpu)
        return COST_ON_CPU;
    return setup->settings.shares_card ? COST_IN_CONVOY : COST_ON_GPU;
}

static uint64_t count_planned(const struct milestones *milestones)
{
    uint64_t count = 0;
    for (uint64_t k = milestones_next(milestones, 0); k < milestones->exponent;
         k = milestones_next(milestones, k))
        count++;
    return count;
}

/* A shorter test does without the closest, but never without those that a check-in sends. */
static void plan(struct milestones *milestones, unsigned cost)
{
    static const uint64_t spacings[] = {1000, 10000, 100000, 1000000, INTERIM_SPACING};
    for (size_t i = 0; i < COUNT_OF(spacings); i++) {
        milestones->least_spacing = spacings[i];
        if (count_planned(milestones) * cost < milestones->exponent / 1000)
            return;
    }
}

int milestones_open(struct milestones *milestones, const struct work_setup *setup,
                    struct error *err)
{
    *milestones = (struct milestones){
        .exponent = setup->line.exponent,
        .file = {setup->dir, WORK_MILESTONES_FILE},
    };
    if (milestones->exponent < MILESTONES_MIN_EXPONENT)
        return 0;
    plan(milestones, milestones_cost(setup));
    return checkpoint_load(&milestones->file, restore, milestones, err);
}

void milestones_close(struct milestones *milestones)
{
    struct error ignored;
    checkpoint_flush(&milestones->file, &ignored);
    free(milestones->list);
}

void milestones_note(struct milestones *milestones, struct milestone milestone)
{
    while (milestones->count > 0 &&
           milestones->list[milestones->count - 1].iteration >= milestone.iteration)
        milestones->count--;
    milestones->confirmed = MIN(milestones->confirmed, milestones->count);
    append(milestones, milestone);
}

int milestones_confirm(struct milestones *milestones, uint64_t iteration, struct error *err)
{
    const size_t before = milestones->confirmed;
    for (size_t i = before; i < milestones->count && milestones->list[i].iteration <= iteration;
         i++) {
        log_info("M%" PRIu64 ": iteration %" PRIu64 " has res64 %016" PRIx64, milestones->exponent,
                 milestones->list[i].iteration, milestones->list[i].res64);
        milestones->confirmed++;
    }
    if (milestones->confirmed == before)
        return 0;
    json_t *fields = json_pack("{so}", "residues", list_confirmed(milestones));
    return checkpoint_save(&milestones->file, snapshot_new(fields), err);
}

void milestones_progress(const struct milestones *milestones, struct work_progress *progress)
{
    for (size_t i = 0; i < milestones->confirmed; i++) {
        const struct milestone milestone = milestones->list[i];
        progress->milestone = milestone;
        if (milestone.iteration == FIRST_INTERIM || milestone.iteration % INTERIM_SPACING == 0)
            progress->interim = milestone;
    }
}

json_t *milestones_read(int dir, struct error *err)
{
    struct milestones milestones = {.file = {dir, WORK_MILESTONES_FILE}};
    json_t *list = NULL;
    if (checkpoint_load(&milestones.file, restore, &milestones, err) >= 0)
        list = list_confirmed(&milestones);
    milestones_close(&milestones);
    return list;
}
