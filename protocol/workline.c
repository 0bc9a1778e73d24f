#include "protocol/workline.h"

#include <inttypes.h>
#include <math.h>

#include "base/memory.h"

const char *workline_known_factors(const struct workline *line)
{
    return line->factor_list ? line->factor_list : "";
}

unsigned workline_usual_type(const struct workline *line)
{
    if (line->type != WORK_PRP)
        return 0;
    return line->factor_list ? 5 : 1;
}

bool workline_is_test(const struct workline *line)
{
    return kind_of(line->type)->outcome == OUTCOME_VERDICT;
}

double workline_effort(const struct workline *line)
{
    if (line->type == WORK_TF)
        return exp2(line->bit_hi) - exp2(line->bit_lo);
    return (double)line->exponent;
}

struct text workline_describe(const struct workline *line)
{
    if (line->type == WORK_TF)
        return text_printf("TF M%" PRIu64 " %u-%u", line->exponent, line->bit_lo, line->bit_hi);
    return text_printf("%s M%" PRIu64, kind_of(line->type)->name, line->exponent);
}

unsigned workline_target_bits(uint64_t exponent)
{
    /* In thousands: exponents above the first go to 60 bits, and each one adds a bit. */
    static const uint32_t thresholds[] = {
        1000,   1480,   1930,   2360,   2950,   3960,   5160,   6515,   8250,
        13380,  23390,  29690,  38300,  48800,  60940,  77910,  96830,  120000,
        153400, 199500, 253500, 322100, 408400, 516800, 662000, 842000, 1071000,
    };
    unsigned passed = 0;
    while (passed < COUNT_OF(thresholds) && exponent > UINT64_C(1000) * thresholds[passed])
        passed++;
    return passed ? 59 + passed : 44;
}
