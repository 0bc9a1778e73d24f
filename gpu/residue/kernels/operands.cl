// The operands of a sweep. Its groups are the first member's, then the second's, and so on.
//
// Unless a kernel is BATCHED, there is one member, and each buffer is one register.
// In a CONVOY, the members are the registers of one buffer, each with an exponent of its own.

// out = f(in + in_sign other, m + m_sign n).
typedef struct {
    Members out, in, other, m, n;
    int in_sign, m_sign;
    uint seats, squaring; // of a convoy, and the number of this one within its haul
} Operands;

// What a seat of a convoy does in one haul: so many squarings, of which some are tripled.
// The longest orders come first, so those that have one more squaring to do are the first few.
typedef struct {
    uint seat, squarings, triples[HAUL / 32];
} Order;

#define REGISTER_BODIES ((size_t)(WIDTH + 2) * HEIGHT * POINT_BYTES / 16)

// The group's member, counted within the launch.
INLINE uint own_rank(const uint groups_each)
{
    return BATCHED ? get_group_id(0) / groups_each : 0;
}

// An order is in memory, where a bit can flip, and a wild seat would write outside the buffers.
INLINE uint member_at(uint rank, global const Order *orders, Operands of)
{
    return CONVOY ? min(orders[rank].seat, of.seats - 1) : rank;
}

// A recorded launch also has groups for orders that are done. Only kernels with PTX are recorded,
// and it is as well: PoCL 3 miscompiles a return before a barrier.
INLINE bool is_done(uint rank, global const Order *orders, Operands of)
{
    return CONVOY && PTX && of.squaring >= orders[rank].squarings;
}

// Where a member's register begins.
INLINE size_t register_of(Members of, uint member)
{
    if (!BATCHED)
        return 0;
    return (CONVOY ? member : member_index(of, member)) * REGISTER_BODIES;
}

// Of two tight points. Single registers are only ever subtracted.
INLINE Z add_or_sub(Z a, int sign, Z b)
{
    return BATCHED && sign > 0 ? add(a, b) : sub(a, b);
}
