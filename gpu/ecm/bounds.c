#include "gpu/ecm/bounds.h"

#include <math.h>
#include <sys/param.h>

#include "gpu/number/chance.h"

bool ecm_b2_is_open(const struct workline *line)
{
    return line->b2 == 0 || (line->b2 == 100 * line->b1 && !line->sigma);
}

bool ecm_has_stage2(const struct workline *line)
{
    return ecm_b2_is_open(line) || line->b2 > line->b1;
}

/* The next of 10, 12, 15, 20, 25, 30, 40, 50, 60, 80, 100, 120 and so on. */
static uint64_t next_round_number(uint64_t after)
{
    static const unsigned heads[] = {10, 12, 15, 20, 25, 30, 40, 50, 60, 80};
    for (uint64_t scale = 1;; scale *= 10)
        for (size_t i = 0; i < sizeof heads / sizeof *heads; i++)
            if (heads[i] * scale > after)
                return heads[i] * scale;
}

uint64_t ecm_choose_b2(const struct workline *line, const struct ecm_costs *costs, size_t count,
                       double stage1_seconds)
{
    if (!ecm_b2_is_open(line))
        return MAX(line->b1, line->b2);

    const uint64_t b1 = line->b1, least = line->b2 ? line->b2 : next_round_number(2 * b1);
    uint64_t best = least;
    double best_rate = 0;
    for (uint64_t b2 = least; b2 <= ECM_MAX_B2; b2 = next_round_number(b2)) {
        const double seconds = ecm_stage2_seconds(costs, count, b1, b2) / (double)count;
        const double rate = ecm_chance(b1, b2) / (stage1_seconds + seconds);
        if (rate > best_rate) {
            best = b2;
            best_rate = rate;
        }
        if (rate < best_rate / 2)
            break;
    }
    return best;
}
