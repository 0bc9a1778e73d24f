#include "gpu/residue/resident/footprint.h"

#include <sys/param.h>

#include "gpu/residue/transform/room.h"

/* NVIDIA's driver takes this much local memory for each group. */
enum { RESERVED_MEMORY = 1024 };

/* What a thread needs beside the pool: for a product, for the carries, or for a middle butterfly.
 * The figures are fitted to the listings of tests/cards/check. */
static unsigned working_registers(const struct family *family, const struct design *design)
{
    const unsigned *radix = design->radix;
    const unsigned core = 22 * radix[CORE] + 38, first = 7 * radix[FIRST] + 45;
    const unsigned middle = 5 * MAX(radix[SECOND], radix[THIRD]) + 40;
    double use = family_register_use(family);
    if (design->field == &integer_field)
        use = MAX(use, design->ptx ? 1.45 : 1.8);
    return (unsigned)(MAX(core, MAX(first, middle)) * use);
}

/* A plain operation mostly waits for memory, so it is better run by more groups. */
static unsigned register_limit(const struct family *family, const struct design *design,
                               unsigned pool)
{
    struct sweep_shape groups = {.threads = design->threads, .residents = design->residents};
    if (pool == 0) {
        const unsigned each = MAX(USUAL_REGISTERS, 20 * design->radix[CORE]);
        groups.residents = MAX(1, family->unit_registers / each / design->threads);
    }
    return room_registers(family, &groups);
}

struct footprint footprint_of(const struct device_info *device, const struct design *design,
                              unsigned pool)
{
    const struct room room = room_of(device, design->field, !design->ptx);
    const size_t allowed =
        MIN(room.group_memory, room.unit_memory / design->residents - RESERVED_MEMORY);
    struct footprint footprint = {register_limit(device->family, design, pool),
                                  .local_memory = design_tile_memory(design)};
    footprint.fits = footprint.local_memory <= allowed && design->ptx <= room.ptx &&
                     design->threads <= device->max_group_size &&
                     design->threads * design->residents <= device->family->unit_threads;

    const unsigned value_registers = 2 * design->radix[CORE] * POINT_SIZE / 4;
    const size_t value_memory = design->members * design_register_size(design);
    unsigned wanted = working_registers(device->family, design) + pool * value_registers;
    while (wanted > footprint.registers && footprint.local_pool < pool &&
           footprint.local_memory + value_memory <= allowed) {
        footprint.local_pool++;
        footprint.local_memory += value_memory;
        wanted -= value_registers;
    }
    footprint.spilled = MAX(0, (double)wanted / footprint.registers - 1);
    return footprint;
}
