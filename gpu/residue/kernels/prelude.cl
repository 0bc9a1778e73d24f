// What every sweep starts with: loop macros, and the operations that have a faster twin in PTX.
// With PTX = 0 all is OpenCL C 1.2; otherwise the card is NVIDIA's, of compute capability 8 or
// more.

#define INLINE static inline __attribute__((always_inline))
#define EACH(i, from, to) _Pragma("unroll") for (int i = (from); i < (to); i++)

// Shares out the ids below `count` among the group, the same id always to the same thread.
#define SHARE(id, count)                                                                           \
    _Pragma("unroll 1") for (uint lap = 0, id = thread();                                          \
                             lap < (count) && ((count) % THREADS == 0 || id < (count));            \
                             lap += THREADS, id += THREADS)

#if PTX

// Hides a value from the optimiser, which can then neither put off computing it nor hold on to what
// follows from it. Either would take registers that there are not.
INLINE uint opaque(uint x)
{
    __asm__ volatile("" : "+r"(x));
    return x;
}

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

INLINE ulong2 load16(global const ulong2 *from)
{
    ulong x, y;
    __asm__ volatile("ld.global.L1::no_allocate.L2::cache_hint.v2.b64 {%0, %1}, [%2], %3;"
                     : "=l"(x), "=l"(y)
                     : "l"(from), "l"(cache_policy(false)));
    return (ulong2)(x, y);
}

INLINE void store16(global ulong2 *to, ulong2 value, const bool keep)
{
    __asm__ volatile("st.global.L1::no_allocate.L2::cache_hint.v2.b64 [%0], {%1, %2}, %3;"
                     :
                     : "l"(to), "l"(value.x), "l"(value.y), "l"(cache_policy(keep)));
}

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

#define WARP_BARRIER() __asm__ volatile("bar.warp.sync 0xffffffff;" ::: "memory")

#else

#define opaque(x) ((uint)(x))
#define load16(from) (*(from))
#define store16(to, value, keep) (*(to) = (value))
#define post(to, x, y) ((to)[0] = (x), (to)[1] = (y))
#define collect(from) ((uint2)((from)[0], (from)[1]))
#define WARP_BARRIER() barrier(CLK_LOCAL_MEM_FENCE)

#endif

INLINE uint thread(void)
{
    return opaque(get_local_id(0)) % THREADS;
}
