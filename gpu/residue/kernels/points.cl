// Where points lie, in a buffer and in local memory.
//
// A buffer is a row of cells, one for each point. A piece is four cells side by side, which hold
// two rows of two columns: column k, on side 0, and the conjugate of column -k, on side 1. So the
// row sweep and the column sweep both move whole pieces.
//
// In load() and store(), the cell is at + step. A step that is known when compiling costs nothing.

// The pieces in a pair of rows. Outer passes need one to spare; see outer.cl.
#define ROW_PIECES (WIDTH / 2 + (OUTER > 1))

INLINE uint cell(uint row, uint piece, uint side)
{
    return (row / 2 * ROW_PIECES + piece) * 4 + side * 2 + row % 2;
}

#if HYBRID

// A piece has its four exact halves and then its four rough ones, so that each is aligned.
#define PIECE_BODIES 6
#define POINT_BYTES 24
#define BODY_AT(cell, step) (((cell) / 4 * PIECE_BODIES + (cell) % 4) + (size_t)(step))
#define ROUGH_AT(cell, step) (((cell) / 4 * 2 * PIECE_BODIES + 8 + (cell) % 4) + 2 * (size_t)(step))

INLINE Z load(global const Body *buffer, uint at, const uint step)
{
    const uint first = at + step % 4, skipped = step / 4 * PIECE_BODIES;
    return (Z){load_body(buffer + BODY_AT(first, skipped)),
               load_rough((global const float2 *)buffer + ROUGH_AT(first, skipped))};
}

INLINE void store(global Body *buffer, uint at, const uint step, Z z, const bool keep)
{
    const uint first = at + step % 4, skipped = step / 4 * PIECE_BODIES;
    store_body(buffer + BODY_AT(first, skipped), z.exact, keep);
    store_rough((global float2 *)buffer + ROUGH_AT(first, skipped), z.rough, keep);
}

// Points in local memory, as two arrays.
typedef struct {
    local Body *exact;
    local float2 *rough;
} Slots;

INLINE Slots slots_in(local Body *memory, const uint count)
{
    return (Slots){memory, (local float2 *)(memory + count)};
}

INLINE Slots slots_from(Slots slots, uint first)
{
    return (Slots){slots.exact + first, slots.rough + first};
}

INLINE Z get(Slots slots, uint at)
{
    return (Z){slots.exact[at], slots.rough[at]};
}

INLINE void put(Slots slots, uint at, Z z)
{
    slots.exact[at] = exact_storable(z.exact);
    slots.rough[at] = z.rough;
}

#else

#define PIECE_BODIES 4
#define POINT_BYTES 16
#define load(buffer, at, step) load_body((buffer) + (at) + (step))
#define store(buffer, at, step, z, keep) store_body((buffer) + (at) + (step), z, keep)

typedef local Z *Slots;
#define slots_in(memory, count) (memory)
#define slots_from(slots, first) ((slots) + (first))
#define get(slots, at) ((slots)[at])
#define put(slots, at, z) ((slots)[at] = storable(z))

#endif

// The size of a local array that slots_in() is to hold so many points in.
#define BODIES_FOR(count) (((count)*POINT_BYTES + 15) / 16)

// A cache line is 128 bytes.
#define LINE_BODIES 8
