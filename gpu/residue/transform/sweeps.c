/* The buffers of a shape's sweeps: their making, and what they tell of faults. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/residue/transform/haul.h"
#include "gpu/residue/transform/sweeps_parts.h"

uint64_t sweeps_register_size(const struct shape *shape)
{
    return (shape_width(shape) + 2) * shape_height(shape) * shape->field->point_size;
}

static struct gain gain_of_product(struct layout layout)
{
    return (struct gain){layout.length / 2, 2};
}

/* Copies a table to its place in a longer one, and frees it. Returns the end of that place. */
static char *place(char *to, struct table table)
{
    to = mempcpy(to, table.data, table.size);
    free(table.data);
    return to;
}

void sweeps_fill_seat(struct sweeps *sweeps, size_t seat, uint64_t exponent)
{
    const struct shape *shape = &sweeps->shape;
    const struct layout layout = {exponent, shape_length(shape)};
    const struct table rows = sweeps->tables[ROW_WEIGHTS], places = sweeps->tables[PRODUCT_WEIGHTS];
    place(rows.data + rows.size / shape->members * seat, table_of_row_weights(shape, layout));
    char *steps = place(places.data + places.size / shape->members * seat,
                        table_of_place_weights(shape, layout, gain_of_product(layout)));
    place(steps, table_of_step_weights(shape, layout));
}

/* A table without data stands for zeros, which will change. */
static void make_tables(struct sweeps *sweeps)
{
    const struct shape *shape = &sweeps->shape;
    const struct layout layout = sweeps->layout;
    const size_t members = shape_members(shape);
    const uint64_t mail =
        shape_row_tiles(shape) * line_places(&shape->rows) * kernels_mail_words(shape);
    struct table *tables = sweeps->tables;
    tables[ROW_ROOTS] = table_of_roots(shape, &shape->rows);
    tables[COLUMN_ROOTS] = table_of_roots(shape, &shape->columns);
    tables[TWISTS] = table_of_twists(shape);
    tables[MAIL].size = members * mail * sizeof(uint32_t);
    tables[STATUS].size = members * sizeof(struct status);
    if (shape->outer > 1)
        tables[OUTER_TWISTS] = table_of_outer_twists(shape);

    if (shape->is_convoy) {
        const size_t each = members * shape->field->weight_size;
        tables[ROW_WEIGHTS].size = each * 5 * shape_height(shape) / 2;
        tables[PRODUCT_WEIGHTS].size = each * (line_places(&shape->rows) + shape->rows.radix[CORE]);
        for (enum own_buffer i = ROW_WEIGHTS; i <= PRODUCT_WEIGHTS; i++)
            tables[i].data = memory_new(tables[i].size, 1);
        tables[ORDERS].size = members * sizeof(struct order);
        return;
    }
    const struct gain restored = {layout.length / 2, 1}, plain = {shape_width(shape), 1};
    tables[ROW_WEIGHTS] = table_of_row_weights(shape, layout);
    tables[PRODUCT_WEIGHTS] = table_of_place_weights(shape, layout, gain_of_product(layout));
    tables[RESTORE_WEIGHTS] = table_of_place_weights(shape, layout, restored);
    tables[PLAIN_WEIGHTS] = table_of_place_weights(shape, layout, plain);
    tables[WORDS].size = members * sweeps_register_size(shape);
    tables[LIMBS].size = members * words_packed_size(layout);
}

static int make_buffers(struct sweeps *sweeps, struct error *err)
{
    for (size_t i = 0; i < BUFFERS; i++) {
        struct table *table = &sweeps->tables[i];
        if (table->size == 0)
            continue;
        sweeps->buffers[i] =
            sweeps->launcher->allocate(sweeps->launcher, table->size, table->data, err);
        if (!sweeps->buffers[i])
            return -1;
        if (table->data && !sweeps->shape.is_convoy) {
            sweeps->seals[i] = seal_of(table->data, table->size);
            free(table->data);
            table->data = NULL;
        }
    }
    return 0;
}

struct sweeps *sweeps_open(struct device *device, const struct shape *shape, uint64_t exponent,
                           struct error *err)
{
    struct launcher *launcher = kernels_launcher(device, shape, err);
    if (!launcher)
        return NULL;
    struct ledger *ledger = NULL;
    if (shape->guarded) {
        ledger = ledger_new(launcher, err);
        if (!ledger)
            return NULL;
    }

    const struct layout layout = {exponent, shape_length(shape)};
    struct sweeps *sweeps = memory_new(1, sizeof *sweeps);
    *sweeps = (struct sweeps){
        .launcher = launcher,
        .shape = *shape,
        .layout = layout,
        .steps = table_of_step_weights(shape, layout),
        .statuses = memory_new(shape_members(shape), sizeof(struct status)),
        .ledger = ledger,
    };
    make_tables(sweeps);
    if (make_buffers(sweeps, err) < 0) {
        sweeps_close(sweeps);
        return NULL;
    }
    return sweeps;
}

static void discard(struct sweeps *sweeps, struct kernel *kernel)
{
    if (kernel)
        sweeps->launcher->discard(sweeps->launcher, kernel);
}

void sweeps_close(struct sweeps *sweeps)
{
    if (!sweeps)
        return;
    convolver_free(sweeps->convolver);
    for (size_t i = 0; i < BUFFERS; i++) {
        sweeps->launcher->release(sweeps->launcher, sweeps->buffers[i]);
        free(sweeps->tables[i].data);
    }
    for (size_t i = 0; i < MODES; i++) {
        discard(sweeps, sweeps->rows[i]);
        discard(sweeps, sweeps->columns[i]);
        discard(sweeps, sweeps->outer[i]);
    }
    discard(sweeps, sweeps->copy);
    discard(sweeps, sweeps->pack);
    discard(sweeps, sweeps->unpack);
    ledger_free(sweeps->ledger);
    free(sweeps->steps.data);
    free(sweeps->statuses);
    free(sweeps);
}

const struct shape *sweeps_shape(const struct sweeps *sweeps)
{
    return &sweeps->shape;
}

void sweeps_hold_apart(struct sweeps *sweeps, bool apart)
{
    sweeps->held_apart = apart;
}

int sweeps_allocate(struct sweeps *sweeps, struct residue *store, struct error *err)
{
    sweeps->just_swept = (struct batch){0};
    const size_t size = store->count * sweeps_register_size(&sweeps->shape);
    store->buffer = sweeps->launcher->allocate(sweeps->launcher, size, NULL, err);
    if (!store->buffer)
        return -1;
    ledger_note_copy(sweeps->ledger, batch_of(store), (struct batch){0});
    return 0;
}

void sweeps_release(struct sweeps *sweeps, struct residue *store)
{
    sweeps->launcher->release(sweeps->launcher, store->buffer);
    store->buffer = NULL;
}

int sweeps_new_batch(struct sweeps *sweeps, struct batch *x, size_t count, struct error *err)
{
    *x = (struct batch){0};
    struct residue *store = memory_new(1, sizeof *store);
    store->count = count;
    if (sweeps_allocate(sweeps, store, err) < 0) {
        free(store);
        return -1;
    }
    *x = batch_of(store);
    return 0;
}

void sweeps_free_batch(struct sweeps *sweeps, struct batch x)
{
    if (x.store)
        sweeps_release(sweeps, x.store);
    free(x.store);
}

int sweeps_square(struct sweeps *sweeps, struct batch x, bool watched, struct epilogue then,
                  struct error *err)
{
    if (sweeps_columns(sweeps, COLUMNS_SQUARE, x, just(x), NO_SUM, err) < 0)
        return -1;
    return sweeps_carry(sweeps, x, watched, then, err);
}

int sweeps_write(struct sweeps *sweeps, enum own_buffer which, const void *data, size_t size,
                 struct error *err)
{
    sweeps->just_swept = (struct batch){0};
    return sweeps->launcher->write(sweeps->launcher, sweeps->buffers[which], data, size, err);
}

int sweeps_read_statuses(struct sweeps *sweeps, struct error *err)
{
    return sweeps->launcher->read(sweeps->launcher, sweeps->statuses, sweeps->buffers[STATUS],
                                  sweeps->tables[STATUS].size, err);
}

int sweeps_check_status(const struct sweeps *sweeps, size_t member, struct error *err)
{
    const struct status status = sweeps->statuses[member];
    if (status.stalled)
        return error_set(err, ERROR_DEVICE, "a sweep stalled: a group waited in vain for another");
    if (status.ticket != 0 && status.ticket != shape_row_tiles(&sweeps->shape))
        return error_set(err, ERROR_DEVICE, "a sweep lost count of its tiles");
    return 0;
}

int sweeps_drain(struct sweeps *sweeps, struct error *err)
{
    struct launcher *launcher = sweeps->launcher;
    sweeps->just_swept = (struct batch){0};
    if (launcher == launcher->device->opencl)
        return device_wait(launcher->device, err);
    return launcher->finish(launcher, err);
}

int sweeps_finish(struct sweeps *sweeps, struct error *err)
{
    return sweeps->launcher->finish(sweeps->launcher, err);
}

int sweeps_wait(struct sweeps *sweeps, float *round_off, struct error *err)
{
    if (sweeps_read_statuses(sweeps, err) < 0)
        return -1;
    *round_off = 0;
    for (size_t i = 0; i < shape_members(&sweeps->shape); i++) {
        if (sweeps_check_status(sweeps, i, err) < 0)
            return -1;
        /* Its sign bit too can flip. */
        *round_off = fmaxf(*round_off, fabsf(sweeps->statuses[i].round_off));
        sweeps->statuses[i].round_off = 0;
    }
    return sweeps_write(sweeps, STATUS, sweeps->statuses, sweeps->tables[STATUS].size, err);
}

static int audit_tables(struct sweeps *sweeps, struct error *err)
{
    for (size_t i = 0; i < BUFFERS; i++) {
        const int broken =
            seal_is_broken(sweeps->seals[i], sweeps->launcher, sweeps->buffers[i], err);
        if (broken < 0)
            return -1;
        if (broken)
            sweeps->corrupt = true;
    }
    const int broken = convolver_audit(sweeps->convolver, err);
    sweeps->corrupt |= broken > 0;
    return broken < 0 ? -1 : 0;
}

/* A flipped bit in a table can spoil a value on its way out and mend it on its way back in, which
 * an algebraic check would pass. So even a ring that is not guarded looks after each import. */
int sweeps_audit(struct sweeps *sweeps, struct error *err)
{
    if ((sweeps->ledger || sweeps->imported) && audit_tables(sweeps, err) < 0)
        return -1;
    sweeps->imported = false;
    const int changed = ledger_audit(sweeps->ledger, err);
    if (changed < 0)
        return -1;
    return changed || sweeps->corrupt;
}
