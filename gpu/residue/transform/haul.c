#include "gpu/residue/transform/haul.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/memory.h"
#include "gpu/residue/convoy.h"
#include "gpu/residue/transform/sweeps_parts.h"

/* A recording has a whole haul, and serves a multiple of so many seats. Groups that have no orders
 * end at once, so it is worth replaying for a somewhat shorter haul or fewer seats. */
enum { RECORDED_SEATS = 4, SHORTEST_REPLAYED = HAUL / 2 };

struct haul {
    struct sweeps *sweeps;
    struct batch seats;
    struct order orders[CONVOY_MAX_SEATS]; /* the longest first, and then empty ones */
    bool has_newcomers, records;
    struct recording
        *recordings[CONVOY_MAX_SEATS + 1][2]; /* by seats, and whether all is watched */
};

struct haul *haul_open(struct device *device, struct shape shape, size_t seats, struct error *err)
{
    shape.members = (unsigned)seats;
    shape.is_convoy = true;
    if (kernels_prepare(device, &shape, err) < 0)
        return NULL;
    struct sweeps *sweeps = sweeps_open(device, &shape, shape_length(&shape), err);
    if (!sweeps)
        return NULL;
    struct haul *haul = memory_new(1, sizeof *haul);
    haul->sweeps = sweeps;
    if (sweeps_new_batch(sweeps, &haul->seats, seats, err) < 0) {
        haul_close(haul);
        return NULL;
    }
    haul->records = haul->sweeps->launcher->record && shape.ptx;
    return haul;
}

void haul_close(struct haul *haul)
{
    if (!haul)
        return;
    for (size_t seats = 0; seats < COUNT_OF(haul->recordings); seats++)
        for (size_t i = 0; i < COUNT_OF(haul->recordings[0]); i++)
            if (haul->recordings[seats][i])
                haul->sweeps->launcher->forget(haul->sweeps->launcher, haul->recordings[seats][i]);
    sweeps_free_batch(haul->sweeps, haul->seats);
    sweeps_close(haul->sweeps);
    free(haul);
}

void haul_seat(struct haul *haul, size_t seat, uint64_t exponent)
{
    sweeps_fill_seat(haul->sweeps, seat, exponent);
    haul->has_newcomers = true;
}

/* A table without data stands for zeros. */
static int write_table(struct sweeps *sweeps, enum own_buffer which, struct error *err)
{
    const struct table table = sweeps->tables[which];
    if (table.size == 0)
        return 0;
    if (table.data)
        return sweeps_write(sweeps, which, table.data, table.size, err);
    char *zeros = memory_new(table.size, 1);
    const int rc = sweeps_write(sweeps, which, zeros, table.size, err);
    free(zeros);
    return rc;
}

static int write_tables(struct sweeps *sweeps, struct error *err)
{
    for (enum own_buffer i = 0; i < BUFFERS; i++)
        if (write_table(sweeps, i, err) < 0)
            return -1;
    return 0;
}

int haul_board(struct haul *haul, size_t seat, struct batch x, struct error *err)
{
    return sweeps_copy(haul->sweeps, batch_member(haul->seats, seat), x, err);
}

int haul_alight(struct haul *haul, size_t seat, struct batch x, struct error *err)
{
    return sweeps_copy(haul->sweeps, x, batch_member(haul->seats, seat), err);
}

/* Launches each squaring for as many seats as these orders, the longest first, have it for. */
static int launch_all(struct haul *haul, const struct order *orders, size_t count, bool triples,
                      struct error *err)
{
    struct sweeps *sweeps = haul->sweeps;
    sweeps->just_swept = (struct batch){0};
    for (sweeps->squaring = 0; sweeps->squaring < orders[0].squarings; sweeps->squaring++) {
        while (orders[count - 1].squarings <= sweeps->squaring)
            count--;
        const struct batch x = batch_part(haul->seats, 0, count);
        const bool watched = triples || sweeps->squaring % WATCH_EVERY == 0;
        if (sweeps_square(sweeps, x, watched, NOTHING_MORE, err) < 0)
            return -1;
    }
    return 0;
}

/* NULL if the driver cannot record, which is then not tried again. */
static struct recording *record(struct haul *haul, size_t count, bool triples)
{
    struct order whole[CONVOY_MAX_SEATS] = {0};
    for (size_t i = 0; i < count; i++)
        whole[i].squarings = HAUL;
    struct launcher *launcher = haul->sweeps->launcher;
    struct error err;
    struct recording *recording = NULL;
    if (launcher->record(launcher, &err) == 0) {
        const int rc = launch_all(haul, whole, count, triples, &err);
        recording = launcher->end_recording(launcher, rc < 0 ? &(struct error){0} : &err);
        if (recording && rc == 0)
            return recording;
    }
    if (recording)
        launcher->forget(launcher, recording);
    log_info("%s; going on with single launches", err.text);
    haul->records = false;
    return NULL;
}

static struct recording *recording_for(struct haul *haul, size_t count, bool triples)
{
    /* Nothing may be built while launches are recorded, so the first run is made directly. */
    const struct sweeps *sweeps = haul->sweeps;
    const bool is_built = sweeps->rows[kernels_row_build(&sweeps->shape, ROWS_CARRY)];
    if (!haul->records || !is_built || haul->orders[0].squarings < SHORTEST_REPLAYED)
        return NULL;
    if (count > RECORDED_SEATS)
        count = MIN(roundup(count, RECORDED_SEATS), haul->seats.count);
    struct recording **recording = &haul->recordings[count][triples];
    if (!*recording)
        *recording = record(haul, count, triples);
    return *recording;
}

static bool any_triples(const struct order *orders, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t word = 0; word < COUNT_OF(orders->triples); word++)
            if (orders[i].triples[word])
                return true;
    return false;
}

static int longest_first(const void *a, const void *b)
{
    return (int)((const struct order *)b)->squarings - (int)((const struct order *)a)->squarings;
}

int haul_start(struct haul *haul, const struct order *orders, size_t count, unsigned times,
               struct error *err)
{
    struct sweeps *sweeps = haul->sweeps;
    memset(haul->orders, 0, sizeof haul->orders);
    qsort(memcpy(haul->orders, orders, count * sizeof *orders), count, sizeof *orders,
          longest_first);
    if (haul->has_newcomers && write_tables(sweeps, err) < 0)
        return -1;
    haul->has_newcomers = false;
    if (sweeps_write(sweeps, ORDERS, haul->orders, sweeps->tables[ORDERS].size, err) < 0)
        return -1;

    const bool triples = any_triples(orders, count);
    struct recording *recording = recording_for(haul, count, triples);
    if (recording)
        return sweeps->launcher->replay(sweeps->launcher, recording, times, err);
    for (unsigned i = 0; i < times; i++)
        if (launch_all(haul, haul->orders, count, triples, err) < 0)
            return -1;
    return 0;
}

int haul_outcome(const struct haul *haul, size_t seat, float *round_off, struct error *err)
{
    *round_off = fabsf(haul->sweeps->statuses[seat].round_off);
    return sweeps_check_status(haul->sweeps, seat, err);
}

int haul_finish(struct haul *haul, struct error *err)
{
    return sweeps_read_statuses(haul->sweeps, err);
}
