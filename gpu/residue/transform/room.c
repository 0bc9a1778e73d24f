#include "gpu/residue/transform/room.h"

#include <sys/param.h>

enum { MAX_THREADS = 512 };

/* NVIDIA's driver takes this much local memory for each group. */
enum { RESERVED_MEMORY = 1024 };

struct room room_of(const struct device_info *device, const struct field *field, bool plain)
{
    struct room room = {
        .device = device,
        .field = field,
        .group_memory = device->local_memory,
        .max_threads = (unsigned)MIN(device->max_group_size, MAX_THREADS),
        .ptx = !plain && device->family->ptx >= PTX_SCOPES,
    };
    if (room.ptx && device->extended_local_memory)
        room.group_memory = device->extended_local_memory;
    room.unit_memory =
        MAX((uint64_t)device->family->unit_local_kib << 10, room.group_memory + RESERVED_MEMORY);
    return room;
}

unsigned room_usual_threads(const struct room *room)
{
    return room->device->family->unit_registers / USUAL_REGISTERS;
}

static unsigned groups_that_fit(const struct room *room, uint64_t memory)
{
    if (memory > room->group_memory)
        return 0;
    return (unsigned)(room->unit_memory / (memory + RESERVED_MEMORY));
}

unsigned room_residents_with_tables(const struct room *room, const struct sweep_shape *sweep,
                                    bool rows)
{
    return groups_that_fit(room, sweep_local_memory(room->field, sweep, rows));
}

unsigned room_residents_by_memory(const struct room *room, const struct sweep_shape *sweep,
                                  bool rows)
{
    /* The rows' tables stay in global memory only if that leaves room for a second group. */
    const unsigned with_tables = room_residents_with_tables(room, sweep, rows);
    if (!rows || with_tables > 1)
        return with_tables;
    return MIN(2,
               groups_that_fit(room, sweep_tile_memory(room->field, sweep, rows) + SMALL_TABLES));
}

unsigned room_stowed_registers(const struct room *room, const struct sweep_shape *sweep, bool rows)
{
    const unsigned first = sweep->radix[FIRST];
    const uint64_t laps = howmany(2 * line_length(sweep) / first, sweep->threads);
    return (unsigned)(laps * (first - first / sweep->rounds) * slot_size(room->field, rows) / 4);
}

static unsigned wanted_registers(const struct room *room, const struct sweep_shape *sweep,
                                 bool rows)
{
    const unsigned on_nvidia = USUAL_REGISTERS + room_stowed_registers(room, sweep, rows);
    return (unsigned)(on_nvidia * family_register_use(room->device->family));
}

unsigned room_residents(const struct room *room, const struct sweep_shape *sweep, bool rows)
{
    const struct family *family = room->device->family;
    if (sweep->threads > room->max_threads)
        return 0;
    const unsigned wanted = wanted_registers(room, sweep, rows);
    const unsigned by_registers =
        family->unit_registers / MIN(wanted, family->registers) / sweep->threads;
    return MIN(room_residents_by_memory(room, sweep, rows), by_registers);
}

/* Each quarter of a compute unit has its own registers, and gives them out in eights. */
unsigned room_registers(const struct family *family, const struct sweep_shape *sweep)
{
    const unsigned waves = howmany(sweep->threads, family->wave) * sweep->residents;
    const unsigned each = family->unit_registers / 4 / family->wave / howmany(waves, 4);
    return MIN(each / 8 * 8, family->registers);
}
