// Loads and stores of global memory, for the field's points and for carries.

#if PTX

// A sweep of more data than L2 holds would evict every line before its next use. So a part is kept
// for the next sweep, and the rest passes through.
INLINE ulong cache_policy(const bool keep)
{
    ulong policy;
    if (keep)
        __asm__("createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(policy));
    else
        __asm__("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
    return policy;
}

// Where sweeps overlap, the one before or after may be at the same point, so each access is whole.
#if OVERLAP
#define LOAD_POINT                                                                                 \
    "{.reg .b128 z; ld.relaxed.gpu.global.L1::no_allocate.L2::cache_hint.b128 z, [%2], %3;"        \
    "mov.b128 {%0, %1}, z;}"
#define STORE_POINT                                                                                \
    "{.reg .b128 z; mov.b128 z, {%1, %2};"                                                         \
    "st.relaxed.gpu.global.L1::no_allocate.L2::cache_hint.b128 [%0], z, %3;}"
#else
#define LOAD_POINT "ld.global.L1::no_allocate.L2::cache_hint.v2.b64 {%0, %1}, [%2], %3;"
#define STORE_POINT "st.global.L1::no_allocate.L2::cache_hint.v2.b64 [%0], {%1, %2}, %3;"
#endif

INLINE Z load(global const Z *from)
{
    Part x, y;
    __asm__ volatile(LOAD_POINT : "=" PART(x), "=" PART(y) : "l"(from), "l"(cache_policy(false)));
    return (Z)(x, y);
}

INLINE void store(global Z *to, Z z, const bool keep)
{
    const Part x = z.x, y = z.y;
    __asm__ volatile(STORE_POINT : : "l"(to), PART(x), PART(y), "l"(cache_policy(keep)));
}

INLINE void fetch_to_cache(global const Z *from)
{
    __asm__ volatile("prefetch.global.L2::evict_last [%0];" : : "l"(from));
}

// A load that needs no registers meanwhile. It has no cache policy, as with one the assembler of
// CUDA 13.0 can make an illegal instruction.
INLINE void start_load(local Z *room, global const Z *from)
{
    __asm__ volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                     :
                     : "r"((uint)(ulong)room), "l"(from)
                     : "memory");
}

#define finish_loads() __asm__ volatile("cp.async.wait_all;" ::: "memory")
#define loaded(room, from) (*(room))

// Accesses that other running groups see.
INLINE void post(volatile global uint *to, uint x, uint y)
{
    __asm__ volatile("st.relaxed.gpu.global.L2::cache_hint.v2.b32 [%0], {%1, %2}, %3;"
                     :
                     : "l"(to), "r"(x), "r"(y), "l"(cache_policy(false)));
}

INLINE uint2 collect(volatile global const uint *from)
{
    uint x, y;
    __asm__ volatile("ld.relaxed.gpu.global.L2::cache_hint.v2.b32 {%0, %1}, [%2], %3;"
                     : "=r"(x), "=r"(y)
                     : "l"(from), "l"(cache_policy(false)));
    return (uint2)(x, y);
}

#else

#define load(from) (*(from))
#define store(to, z, keep) (*(to) = (z))
#define fetch_to_cache(from) prefetch(from, 1)
#define start_load(room, from)
#define finish_loads()
#define loaded(room, from) (*(from))
#define post(to, x, y) ((to)[0] = (x), (to)[1] = (y))
#define collect(from) ((uint2)((from)[0], (from)[1]))

#endif
