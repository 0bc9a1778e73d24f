/* room.h: what a compute unit offers the groups of a sweep. */
#pragma once

#include "gpu/device/discover.h"
#include "gpu/residue/transform/shape.h"

/* The registers that a thread is planned to have, if it stows no points. */
enum { USUAL_REGISTERS = 128 };

struct room {
    const struct device_info *device;
    const struct field *field;
    uint64_t group_memory, unit_memory; /* local: the most for one group, and for all together */
    unsigned max_threads;               /* in a group */
    bool ptx;
    bool for_batches; /* a launch has several members, and so many waves of even small tiles */
};

/* A `plain` room is for portable OpenCL, within the limits that the device reports. */
struct room room_of(const struct device_info *device, const struct field *field, bool plain);

/* The threads that a compute unit holds when each has the usual registers. */
unsigned room_usual_threads(const struct room *room);

/* The groups of a sweep that fit a compute unit, which may be none: if their twiddles are all in
 * local memory; if the rows' need not be; and going by their registers too. */
unsigned room_residents_with_tables(const struct room *room, const struct sweep_shape *sweep,
                                    bool rows);
unsigned room_residents_by_memory(const struct room *room, const struct sweep_shape *sweep,
                                  bool rows);
unsigned room_residents(const struct room *room, const struct sweep_shape *sweep, bool rows);

/* The registers in which each thread stows points between rounds. */
unsigned room_stowed_registers(const struct room *room, const struct sweep_shape *sweep, bool rows);

/* What a thread can have if all the sweep's residents are to fit. */
unsigned room_registers(const struct family *family, const struct sweep_shape *sweep);
