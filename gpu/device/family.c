#include "gpu/device/family.h"

#include <fnmatch.h>

#define NVIDIA VENDOR_NVIDIA
#define AMD VENDOR_AMD, PTX_NONE
#define INTEL VENDOR_INTEL, PTX_NONE
#define UNKNOWN VENDOR_UNKNOWN, PTX_NONE

enum { K = 1024 };

/* The first row that matches counts. The last row of each vendor is for its future cards.
 * Intel's compiler picks a wave for each kernel; the narrowest gives a thread most registers.
 * A thread there has 128 of them, or 256 if the compute unit holds half as many. */
/* clang-format off */
static const struct family gpus[] = {
/*   name               models               vendor, PTX               wave  registers of   unit's   local  FP64
                                                                             thread  unit   threads  KiB    slowdown */
    {"Kepler",          "sm_3?",             UNKNOWN,                  32,   255,  64 * K,  2048,    48,    24},
    {"Pascal, P100",    "sm_60",             NVIDIA, PTX_ARITHMETIC,   32,   255,  64 * K,  2048,    64,    2},
    {"Maxwell, Pascal", "sm_[56]?",          NVIDIA, PTX_ARITHMETIC,   32,   255,  64 * K,  2048,    64,    32},
    {"Volta",           "sm_70",             NVIDIA, PTX_SCOPES,       32,   255,  64 * K,  2048,    96,    2},
    {"Turing",          "sm_7?",             NVIDIA, PTX_SCOPES,       32,   255,  64 * K,  1024,    64,    32},
    {"Ampere, A100",    "sm_80",             NVIDIA, PTX_CACHE_POLICY, 32,   255,  64 * K,  2048,    164,   2},
    {"Ampere, Ada",     "sm_8?",             NVIDIA, PTX_CACHE_POLICY, 32,   255,  64 * K,  1536,    100,   64},
    {"Hopper",          "sm_90",             NVIDIA, PTX_OVERLAP,      32,   255,  64 * K,  2048,    228,   2},
    {"Blackwell, B200", "sm_100",            NVIDIA, PTX_OVERLAP,      32,   255,  64 * K,  2048,    228,   2},
    {"Blackwell, B300", "sm_10?",            NVIDIA, PTX_OVERLAP,      32,   255,  64 * K,  2048,    228,   64},
    {"Blackwell",       "sm_???",            NVIDIA, PTX_OVERLAP,      32,   255,  64 * K,  1536,    100,   64},

    {"Vega 20",         "gfx906",            AMD,                      64,   256,  64 * K,  2560,    64,    4},
    {"CDNA 1",          "gfx908",            AMD,                      64,   256,  64 * K,  2560,    64,    2},
    {"CDNA",            "gfx9@(0a|[45]?)",   AMD,                      64,   512,  128 * K, 2048,    64,    2},
    {"GCN",             "gfx[6-9]??",        AMD,                      64,   256,  64 * K,  2560,    64,    16},
    {"RDNA 1, 2",       "gfx10??",           AMD,                      32,   256,  128 * K, 2048,    128,   16},
    {"RDNA 3, 4",       "gfx1@(10[01]|20?)", AMD,                      32,   256,  192 * K, 2048,    128,   32},
    {"RDNA",            "gfx????",           AMD,                      32,   256,  128 * K, 2048,    128,   32},

    {"Xe HPC",          "Intel*GPU Max*",    INTEL,                    16,   256,  128 * K, 1024,    128,   1, true},
    {"Xe2",             "Intel*Arc* B[0-9]*", INTEL,                   16,   256,  128 * K, 1024,    128,   16, true},
    {"Xe HPG",          "Intel*Arc*",        INTEL,                    8,    256,  128 * K, 1024,    128,   64, true},

    {"other GPU",       "*",                 UNKNOWN,                  32,   128,  64 * K,  1024,    64,    32},
};

static const struct family cpus =
    {"CPU",             "*",                 UNKNOWN,                  1,    255,  64 * K,  1024,    64,    2, true};
/* clang-format on */

const struct family *family_of_gpu(const char *model)
{
    const struct family *family = gpus;
    while (fnmatch(family->models, model, FNM_EXTMATCH) != 0)
        family++;
    return family;
}

const struct family *family_of_cpus(void)
{
    return &cpus;
}

/* From the listings of tests/cards/check. Intel's cards have no 64-bit integers of their own. */
double family_register_use(const struct family *family)
{
    if (family->vendor == VENDOR_INTEL)
        return 1.8;
    if (family->vendor == VENDOR_AMD && family->wave == 64)
        return 1.6;
    return 1;
}
