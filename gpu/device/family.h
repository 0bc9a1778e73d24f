/* family.h: what each family of cards can do, beyond what its driver will tell.
 * Code outside this folder tests these traits, never a vendor's name or a version. */
#pragma once

#include <stdbool.h>

/* Whose machine code the kernels become. */
enum vendor { VENDOR_UNKNOWN, VENDOR_NVIDIA, VENDOR_AMD, VENDOR_INTEL };

/* The inline PTX that a kernel may hold. Each level includes those before it. */
enum ptx_level {
    PTX_NONE,
    PTX_ARITHMETIC,   /* mad.wide, add.cc, shf, lop3 */
    PTX_SCOPES,       /* ld.relaxed.gpu, st.relaxed.gpu, bar.warp.sync, shfl.sync */
    PTX_CACHE_POLICY, /* createpolicy, .L2::cache_hint, cp.async */
    PTX_OVERLAP,      /* griddepcontrol, for launches that overlap */
};

/* A compute unit is the hardware that a group runs on: NVIDIA's multiprocessor, a CU of AMD's GCN
 * and CDNA, a WGP of its RDNA, Intel's Xe core. */
struct family {
    const char *name;
    const char *models; /* a pattern, as fnmatch takes with FNM_EXTMATCH */
    enum vendor vendor;
    enum ptx_level ptx;
    unsigned wave;           /* threads that run in step */
    unsigned registers;      /* of 32 bits: the most that a thread can have */
    unsigned unit_registers; /* what the threads on a compute unit share */
    unsigned unit_threads;   /* the most on a compute unit at once */
    unsigned unit_local_kib; /* the local memory that the groups on a compute unit share */
    unsigned fp64_slowdown;  /* the FP32 rate over the FP64 rate */
    bool reports_cache;      /* OpenCL's "global memory cache" is the last level, and not L1 */
};

/* `model` is an architecture such as sm_89 or gfx1100 where the driver names one, and otherwise the
 * device's name. An unknown GPU gets a family that assumes little. */
const struct family *family_of_gpu(const char *model);
const struct family *family_of_cpus(void);

/* The registers that the family's compiler takes for a sweep, over those that NVIDIA's takes. */
double family_register_use(const struct family *family);

static inline bool family_has_fast_fp64(const struct family *family)
{
    return family->fp64_slowdown <= 4;
}
