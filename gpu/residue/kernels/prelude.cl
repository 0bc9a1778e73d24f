// What every sweep starts with: loop macros, and the operations that have a faster twin in PTX.
// With PTX = 0 all is portable OpenCL C; otherwise the card is NVIDIA's, from Volta on.
//
// kernels.c defines the names in capitals that no file here does. The manual's page on arithmetic
// has a picture of the sweeps, and its glossary explains tile, line, place, piece and the rest.

#define INLINE static inline __attribute__((always_inline))
#define EACH(i, from, to) _Pragma("unroll") for (int i = (from); i < (to); i++)

// Shares out the ids below `count` among the group, the same id always to the same thread.
#define SHARE(id, count)                                                                           \
    _Pragma("unroll 1") for (uint lap = 0, id = thread();                                          \
                             lap < (count) && ((count) % THREADS == 0 || id < (count));            \
                             lap += THREADS, id += THREADS)

// Hides a value from the optimiser, which can then neither put off computing it nor hold on to what
// follows from it. Either would take registers that there are not.
INLINE uint opaque(uint x)
{
#if PTX
    __asm__ volatile("" : "+r"(x));
#elif defined(__AMDGCN__)
    __asm__ volatile("" : "+v"(x));
#endif
    return x;
}

#if PTX
#define WARP_BARRIER() __asm__ volatile("bar.warp.sync 0xffffffff;" ::: "memory")
#else
#define WARP_BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#endif

INLINE uint thread(void)
{
    return opaque(get_local_id(0)) % THREADS;
}

// Knowing the group's size, a compiler can give a thread all the registers that it leaves. But it
// makes NVIDIA's ignore the limit that the host sets.
#if HOST_LIMITS_REGISTERS
#define GROUP_SIZE
#else
#define GROUP_SIZE __attribute__((reqd_work_group_size(THREADS, 1, 1)))
#endif

// The weights of the core stage's outputs; see rows.cl. Each seat of a convoy has its own.
#if CONVOY
#define STEP_WEIGHTS local const Weight *
#else
#define STEP_WEIGHTS const Weight *
#endif
