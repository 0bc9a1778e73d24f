// What a guarded sweep tells the host of the bits that it loaded and stored.
//
// A checksum is the exclusive or of 32-bit words, so the order of the threads is of no account and
// any one flipped bit changes it. A group gathers its checksums in local memory, and adds them to
// the launch's entry in the ledger. ledger.c checks that each buffer is loaded as it was stored.

enum { LOADED, STORED, CHECKSUMS };

// A parity is a checksum twice as wide.
INLINE ulong parity(Z z)
{
#if MINOR_BYTES == 16
    return z.major.x ^ z.major.y ^ as_ulong(z.minor.lo ^ z.minor.hi);
#elif HYBRID
    return z.major.x ^ z.major.y ^ as_ulong(z.minor);
#else
    return as_ulong(z.x) ^ as_ulong(z.y);
#endif
}

INLINE uint checksum_of(ulong parity)
{
    return (uint)parity ^ (uint)(parity >> 32);
}

// A barrier must come between this and add_checksum().
INLINE void clear_checksums(local uint *checksums, const uint count)
{
    if (GUARDED)
        for (uint i = get_local_id(0); i < count; i += get_local_size(0))
            checksums[i] = 0;
}

INLINE void add_checksum(local uint *checksum, uint more)
{
    if (GUARDED)
        atomic_xor(checksum, more);
}

// The whole group calls this last. A kernel that serves any ring may be given no ledger.
INLINE void report_checksums(global uint *ledger, uint entry, local const uint *checksums,
                             const uint count)
{
#if GUARDED
    barrier(CLK_LOCAL_MEM_FENCE);
    if (ledger)
        for (uint i = get_local_id(0); i < count; i += get_local_size(0))
            atomic_xor(ledger + entry + i, checksums[i]);
#endif
}
