/* sweeps_parts.h: what the files behind sweeps.h share. sweeps.c keeps the buffers, launches.c runs
 * the kernels, transfer.c moves values to and from the host, and haul.c drives a convoy. */
#pragma once

#include "gpu/residue/transform/ledger.h"
#include "gpu/residue/transform/members.h"
#include "gpu/residue/transform/seal.h"
#include "gpu/residue/transform/sweeps.h"
#include "gpu/residue/transform/tables.h"

enum own_buffer {
    ROW_ROOTS,
    COLUMN_ROOTS,
    TWISTS,
    OUTER_TWISTS,
    ROW_WEIGHTS,
    PRODUCT_WEIGHTS, /* the places' weights: for a product, */
    RESTORE_WEIGHTS, /* for a multiplicand, */
    PLAIN_WEIGHTS,   /* and for what skips the columns */
    ORDERS,
    MAIL,
    STATUS,
    WORDS, /* also where an outer pass leaves the points of a multiplicand */
    LIMBS,
    BUFFERS,
};

/* As overlap.cl has it. */
struct status {
    float round_off;
    uint32_t stalled, ticket;
};

/* A sweep's entry in the ledger, for each member, as checksum.cl has it. */
enum { LOADED, STORED, CHECKSUMS };

struct sweeps {
    struct launcher *launcher;
    struct shape shape;
    struct layout layout;
    struct buffer *buffers[BUFFERS];
    struct seal seals[BUFFERS];
    struct table tables[BUFFERS]; /* their sizes; only a convoy keeps their data */
    struct table steps;
    struct status *statuses;     /* as last read, one for each member */
    struct ledger *ledger;       /* NULL unless the shape is guarded */
    struct convolver *convolver; /* NULL until it is needed */
    struct kernel *rows[MODES], *columns[MODES], *outer[MODES], *pack, *unpack, *copy;
    struct batch just_swept; /* by the last thing that these queued, if it changed every stamp */
    bool just_restored;      /* the last column sweep was of a multiplicand */
    uint32_t squaring;       /* of a convoy's haul */
    bool held_apart;
    bool imported; /* since the last audit */
    bool corrupt;
};

/* Queues a launch that is no sweep, and so overlaps none. */
int sweeps_launch(struct sweeps *sweeps, const struct launch *launch, struct error *err);

/* ROWS_IMPORT makes x of what the WORDS buffer has, and ROWS_EXPORT puts it there. */
int sweeps_move_words(struct sweeps *sweeps, enum row_mode mode, struct batch x, struct error *err);

/* These wait for the device. */
int sweeps_write(struct sweeps *sweeps, enum own_buffer which, const void *data, size_t size,
                 struct error *err);
int sweeps_read_statuses(struct sweeps *sweeps, struct error *err);

/* Fails if a member's status, as last read, shows that one of its sweeps went wrong. */
int sweeps_check_status(const struct sweeps *sweeps, size_t member, struct error *err);

/* A seat's weights, which go in the ROW_WEIGHTS and PRODUCT_WEIGHTS of a convoy. */
void sweeps_fill_seat(struct sweeps *sweeps, size_t seat, uint64_t exponent);
