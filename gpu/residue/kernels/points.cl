// Where points lie in a buffer.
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

// A buffer has all the major halves, and then all the minor ones.
#define MINOR_HALVES(buffer) ((buffer) + (size_t)(WIDTH + 2) * HEIGHT)

// With zeros for any other half.
INLINE Z halves_of(Z z, const int halves)
{
    return (Z){halves & MAJOR ? z.major : (major_Z)0, halves & MINOR ? z.minor : (Minor)0};
}

INLINE Z load(global const Body *buffer, uint at, const uint step, const int halves)
{
    Z z = {0, 0};
    if (halves & MAJOR)
        z.major = load_body(buffer + at + step);
    if (halves & MINOR)
        z.minor = load_minor((global const Minor *)MINOR_HALVES(buffer) + at + step);
    return z;
}

INLINE void store(global Body *buffer, uint at, const uint step, Z z, const int halves,
                  const bool keep)
{
    if (halves & MAJOR)
        store_body(buffer + at + step, z.major, keep);
    if (halves & MINOR)
        store_minor((global Minor *)MINOR_HALVES(buffer) + at + step, z.minor, keep);
}

#else

#define halves_of(z, halves) (z)
#define load(buffer, at, step, halves) load_body((buffer) + (at) + (step))
#define store(buffer, at, step, z, halves, keep) store_body((buffer) + (at) + (step), z, keep)

#endif

// Roots in local memory. Where a group works on just one half, it holds only that.
#if BY_HALVES
typedef int4 StagedRoot;

#if MINOR_BYTES == 16
#define PADDED_MINOR(minor) (minor)
#define UNPADDED_MINOR(bits) (bits)
#else
#define PADDED_MINOR(minor) (uint4)(minor, 0, 0)
#define UNPADDED_MINOR(bits) (bits).lo
#endif

INLINE StagedRoot staged_root(Root w, const int halves)
{
    return halves == MAJOR ? major_root(w) : as_int4(PADDED_MINOR(w.minor));
}

INLINE Root whole_root(StagedRoot w)
{
    return join_roots(w, UNPADDED_MINOR(as_uint4(w)));
}
#else
typedef Root StagedRoot;
#define staged_root(w, halves) (w)
#define whole_root(w) (w)
#endif

// The size of a local array that slots_in() is to hold so many points in.
#if HYBRID && !BY_HALVES
#define SLOT_BYTES (16 + MINOR_BYTES)
#else
#define SLOT_BYTES 16
#endif
#define BODIES_FOR(count) (((count)*SLOT_BYTES + 15) / 16)

// A cache line is 128 bytes.
#define LINE_BODIES 8
