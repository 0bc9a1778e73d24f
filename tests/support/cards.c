#include "tests/support/cards.h"

#include <stdio.h>
#include <string.h>

/* clang-format off */
static const struct row {
    const char *name, *architecture;
    unsigned units, threads, memory_gib, cache_mib, local_kib, extended_kib, max_arguments;
    bool has_fp64;
} rows[POSED_CARDS] = {
    {"RTX 2080",       "sm_75",   46,  1024, 8,   4,  48, 64,  4352, true},
    {"RTX 3080",       "sm_86",   68,  1024, 10,  5,  48, 99,  4352, true},
    {"RTX 4090",       "sm_89",   128, 1024, 24,  72, 48, 99,  4352, true},
    {"RTX 5090",       "sm_120",  170, 1024, 32,  96, 48, 99,  4352, true},
    {"H100",           "sm_90",   132, 1024, 80,  50, 48, 227, 4352, true},
    {"Radeon VII",     "gfx906",  60,  256,  16,  0,  64, 0,   1024, true},
    {"RX 6900 XT",     "gfx1030", 40,  256,  16,  0,  64, 0,   1024, true},
    {"RX 7900 XTX",    "gfx1100", 48,  256,  24,  0,  64, 0,   1024, true},
    {"MI300X",         "gfx942",  304, 256,  192, 0,  64, 0,   1024, true},
    {"Intel Arc A770", "",        32,  1024, 16,  16, 64, 0,   2048, false},
    {"least GPU",      "",        8,   256,  4,   0,  32, 0,   1024, true}, /* as OpenCL allows */
};
/* clang-format on */

struct device_info posed_card(size_t number)
{
    const struct row *row = &rows[number];
    struct device_info card = {
        .family = family_of_gpu(*row->architecture ? row->architecture : row->name),
        .is_gpu = true,
        .has_fp64 = row->has_fp64,
        .compute_units = row->units,
        .max_group_size = row->threads,
        .memory = (uint64_t)row->memory_gib << 30,
        .max_allocation = (uint64_t)row->memory_gib << 28,
        .max_arguments = row->max_arguments,
        .cache = (uint64_t)row->cache_mib << 20,
        .local_memory = (uint64_t)row->local_kib << 10,
        .extended_local_memory = (uint64_t)row->extended_kib << 10,
    };
    card.has_scoped_atomics = card.family->vendor == VENDOR_AMD;
    snprintf(card.name, sizeof card.name, "%s", row->name);
    snprintf(card.architecture, sizeof card.architecture, "%s", row->architecture);
    return card;
}

bool posed_card_named(const char *name, struct device_info *card)
{
    for (size_t i = 0; i < POSED_CARDS; i++) {
        *card = posed_card(i);
        if (strcasestr(card->name, name))
            return true;
    }
    return false;
}

static int copy_nothing(struct launcher *launcher, struct buffer *out, struct buffer *in,
                        size_t size, struct error *err)
{
    return 0;
}

static int read_zeros(struct launcher *launcher, void *out, struct buffer *in, size_t size,
                      struct error *err)
{
    memset(out, 0, size);
    return 0;
}

static int write_nothing(struct launcher *launcher, struct buffer *out, const void *in, size_t size,
                         struct error *err)
{
    return 0;
}

static int finish(struct launcher *launcher, struct error *err)
{
    return 0;
}

struct launcher posed_launcher(struct device *device)
{
    return (struct launcher){.device = device,
                             .copy = copy_nothing,
                             .read = read_zeros,
                             .write = write_nothing,
                             .finish = finish};
}
