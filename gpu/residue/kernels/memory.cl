// Loads and stores of global memory: of points' data, and of words that other running groups see.

// A point's 16 bytes, or those of the major half of a hybrid point.
#if HYBRID
typedef major_Z Body;
#else
typedef Z Body;
#endif

#if CACHE_POLICIES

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

// With stamps, the sweep before or after may be at the same point, so each access must be whole.
#if STAMPS
#define LOAD_BODY                                                                                  \
    "{.reg .b128 z; ld.relaxed.gpu.global.L1::no_allocate.L2::cache_hint.b128 z, [%2], %3;"        \
    "mov.b128 {%0, %1}, z;}"
#define STORE_BODY                                                                                 \
    "{.reg .b128 z; mov.b128 z, {%1, %2};"                                                         \
    "st.relaxed.gpu.global.L1::no_allocate.L2::cache_hint.b128 [%0], z, %3;}"
#else
#define LOAD_BODY "ld.global.L1::no_allocate.L2::cache_hint.v2.b64 {%0, %1}, [%2], %3;"
#define STORE_BODY "st.global.L1::no_allocate.L2::cache_hint.v2.b64 [%0], {%1, %2}, %3;"
#endif

INLINE Body load_body(global const Body *from)
{
    Part x, y;
    __asm__ volatile(LOAD_BODY : "=" PART(x), "=" PART(y) : "l"(from), "l"(cache_policy(false)));
    return (Body)(x, y);
}

INLINE void store_body(global Body *to, Body z, const bool keep)
{
    const Part x = z.x, y = z.y;
    __asm__ volatile(STORE_BODY : : "l"(to), PART(x), PART(y), "l"(cache_policy(keep)));
}

#if MINOR_BYTES == 16

#define load_minor(from) as_uint4(load_body((global const Body *)(from)))
#define store_minor(to, z, keep) store_body((global Body *)(to), as_ulong2(z), keep)

#else

INLINE uint2 load_minor(global const uint2 *from)
{
    uint x, y;
    __asm__ volatile("ld.global.L1::no_allocate.L2::cache_hint.v2.b32 {%0, %1}, [%2], %3;"
                     : "=r"(x), "=r"(y)
                     : "l"(from), "l"(cache_policy(false)));
    return (uint2)(x, y);
}

INLINE void store_minor(global uint2 *to, uint2 z, const bool keep)
{
    const uint x = z.x, y = z.y;
    __asm__ volatile("st.global.L1::no_allocate.L2::cache_hint.v2.b32 [%0], {%1, %2}, %3;"
                     :
                     : "l"(to), "r"(x), "r"(y), "l"(cache_policy(keep)));
}

#endif

INLINE void fetch_to_cache(global const Body *from)
{
    __asm__ volatile("prefetch.global.L2::evict_last [%0];" : : "l"(from));
}

// A copy to local memory that needs no registers meanwhile. It has no cache policy, as with one the
// assembler of CUDA 13.0 can make an illegal instruction.
INLINE void start_copy(local Body *to, global const Body *from)
{
    __asm__ volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                     :
                     : "r"((uint)(ulong)to), "l"(from)
                     : "memory");
}

#define finish_copies() __asm__ volatile("cp.async.wait_all;" ::: "memory")

#else

#define load_body(from) (*(from))
#define load_minor(from) (*(from))
#define store_body(to, z, keep) (*(to) = (z))
#define store_minor(to, z, keep) (*(to) = (z))
#define fetch_to_cache(from) prefetch(from, 1)

#endif

// Only an atomic access is promised to reach another running group. A plain one, even if volatile,
// may stay in a compute unit's own cache, and on Intel's cards it does. PTX makes a volatile access
// an atomic one.
#if PTX
#define post_word(to, x) (*(to) = (x))
#define collect_word(from) (*(from))
#elif SCOPED_ATOMICS
#define ATOMIC(word) ((volatile global atomic_uint *)(word))
#define post_word(to, x)                                                                           \
    atomic_store_explicit(ATOMIC(to), x, memory_order_relaxed, memory_scope_device)
#define collect_word(from)                                                                         \
    atomic_load_explicit(ATOMIC(from), memory_order_relaxed, memory_scope_device)
#else
#define post_word(to, x) atomic_xchg(to, x)
#define collect_word(from) atomic_or(from, 0)
#endif

// The same for two words, each of which is atomic by itself.
INLINE void post_pair(volatile global uint *to, uint x, uint y)
{
#if CACHE_POLICIES
    __asm__ volatile("st.relaxed.gpu.global.L2::cache_hint.v2.b32 [%0], {%1, %2}, %3;"
                     :
                     : "l"(to), "r"(x), "r"(y), "l"(cache_policy(false)));
#elif PTX
    __asm__ volatile("st.relaxed.gpu.global.v2.b32 [%0], {%1, %2};" : : "l"(to), "r"(x), "r"(y));
#else
    post_word(to, x);
    post_word(to + 1, y);
#endif
}

INLINE uint2 collect_pair(volatile global uint *from)
{
    uint x, y;
#if CACHE_POLICIES
    __asm__ volatile("ld.relaxed.gpu.global.L2::cache_hint.v2.b32 {%0, %1}, [%2], %3;"
                     : "=r"(x), "=r"(y)
                     : "l"(from), "l"(cache_policy(false)));
#elif PTX
    __asm__ volatile("ld.relaxed.gpu.global.v2.b32 {%0, %1}, [%2];" : "=r"(x), "=r"(y) : "l"(from));
#else
    x = collect_word(from);
    y = collect_word(from + 1);
#endif
    return (uint2)(x, y);
}
