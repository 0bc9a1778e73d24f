#include "daemon/primenet/preference.h"

#include <sys/param.h>

#include "daemon/jobs/space.h"
#include "protocol/proof.h"

static const double gib = 1 << 30;

bool preference_allows(const struct gpu *gpu, enum work_type type)
{
    return gpu->config->kinds >> type & 1;
}

const struct primenet_preference *preference_of(const struct gpu *gpu)
{
    if (gpu->config->preference)
        return gpu->config->preference;
    const struct primenet_preference *each = primenet_preferences;
    for (; each->code != PREFERENCE_NONE; each++)
        if (gpu->device.info.is_gpu && preference_allows(gpu, each->type))
            break;
    return each;
}

bool preference_is_tf1g(const struct gpu *gpu)
{
    return preference_of(gpu)->code == PREFERENCE_TF1G;
}

struct primenet_wish preference_wish(const struct cards *cards, const struct gpu *gpu)
{
    struct primenet_wish wish = {
        .min_exponent = (uint64_t)gpu->config->min_exponent,
        .max_exponent = (uint64_t)gpu->config->max_exponent,
    };
    if (kind_of(preference_of(gpu)->type)->has_levels)
        wish.max_bits = (unsigned)gpu->config->tf_max_bits;
    else if (cards->config->proof_power != 0)
        wish.disk_gib = (double)space_share(cards->disk) / gib;
    return wish;
}

/* A double check may go without a proof, as it has a first result to match. */
static int check_power(const struct config *config, bool is_double_check, struct error *err)
{
    int power = config->proof_power;
    if (power == PROOF_POWER_AUTO || power >= ASSIGNED_PROOF_POWER_MIN ||
        (power == 0 && is_double_check))
        return 0;
    return error_set(err, ERROR_INPUT, "proof_power is %d, and these tests need %d or more", power,
                     ASSIGNED_PROOF_POWER_MIN);
}

static int check_room(const struct disk *disk, double bytes, struct error *err)
{
    double share = (double)space_share(disk);
    if (share >= bytes)
        return 0;
    return error_set(err, ERROR_SYSTEM, "a test needs %s of disk for its proof, and a GPU has %s",
                     text_size(bytes).chars, text_size(share).chars);
}

int preference_check_proofs(const struct cards *cards, const struct gpu *gpu, struct error *err)
{
    const struct primenet_preference *wanted = preference_of(gpu);
    if (!work_kind_of(wanted->type)->makes_proof || wanted->code < 0)
        return 0;
    if (check_power(cards->config, wanted->is_proof_optional, err) < 0)
        return -1;
    return check_room(cards->disk, wanted->least_disk_gib * gib, err);
}

int preference_check_line(const struct cards *cards, const struct workline *line, int power,
                          struct error *err)
{
    if (!cards_do_kind(cards, line->type))
        return error_set(err, ERROR_INPUT, "no GPU is set to run %s", kind_of(line->type)->name);
    if (!work_kind_of(line->type)->makes_proof)
        return 0;
    if (check_power(cards->config, line->double_check, err) < 0)
        return -1;
    if (cards->config->proof_power != PROOF_POWER_AUTO)
        power = cards->config->proof_power;
    else if (power == PROOF_POWER_AUTO)
        power = (int)proof_best_power(line->exponent);
    return check_room(cards->disk, (double)job_space(line, MIN(power, ASSIGNED_PROOF_POWER_MIN)),
                      err);
}
