/* Trial factoring: its work lines, what covers it, and its result. */
#include <inttypes.h>

#include "base/memory.h"
#include "protocol/coverage.h"
#include "protocol/result.h"
#include "protocol/workline_forms.h"

/* clang-format off */
static const struct keyword keywords[] = {
    {"Factor", WORK_TF, KEYWORD_TAKES_FACTORS | KEYWORD_TAKES_LABEL,
     "[id,]exponent,from_bits,to_bits",
     2, {"n", "sf", "ef"}},
    {NULL},
};
/* clang-format on */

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

static void read_fields(struct parser *parser, struct workline *line)
{
    parser_expect_form(parser, parser->count == 2 || parser->count == 3);
    line->exponent = parser_exponent_at(parser, 0);
    line->bit_lo = parser_whole_at(parser, 1, "lower bit level", TF_BITS_MAX);
    const char *end = "upper";
    if (parser->count > 2) {
        line->bit_hi = parser_whole_at(parser, 2, "upper bit level", TF_BITS_MAX);
    } else {
        line->bit_hi = workline_target_bits(line->exponent);
        end = "usual target";
    }
    if (line->bit_lo >= line->bit_hi)
        parser_refuse(parser, "the lower bit level, %u, must be below the %s, %u", line->bit_lo,
                      end, line->bit_hi);
}

static void write_fields(char *text, const struct keyword *keyword, const struct workline *line)
{
    (void)keyword;
    forms_append(text, "%" PRIu64 ",%u,%u", line->exponent, line->bit_lo, line->bit_hi);
}

static enum coverage subtract(struct remainder *left, const struct workline *other)
{
    if (other->type != WORK_TF)
        return COVERS_NOTHING;
    const struct workline *line = &left->line;
    bool took = false, is_open = false;
    for (unsigned level = line->bit_lo; level < line->bit_hi; level++) {
        if (!left->is_done[level] && level >= other->bit_lo && level < other->bit_hi) {
            left->is_done[level] = true;
            took = true;
        }
        if (!left->is_done[level])
            is_open = true;
    }
    if (!took)
        return COVERS_NOTHING;
    return is_open ? COVERS_PART : COVERS_ALL;
}

static size_t open_ranges(const struct remainder *left, struct workline *lines)
{
    const struct workline *line = &left->line;
    size_t count = 0;
    for (unsigned level = line->bit_lo; level < line->bit_hi; level++) {
        if (left->is_done[level])
            continue;
        if (level == line->bit_lo || left->is_done[level - 1]) {
            lines[count] = *line;
            lines[count++].bit_lo = level;
        }
        lines[count - 1].bit_hi = level + 1;
    }
    return count;
}

static bool fixes_what_is_tried(const struct workline *line)
{
    (void)line;
    return true;
}

static json_t *write_result(const struct result *result, const struct workline *line)
{
    (void)line;
    return json_pack("{si si sb}", "bitlo", result->bit_lo, "bithi", result->bit_hi,
                     "rangecomplete", result->range_complete);
}

const struct kind tf_protocol = {
    .type = WORK_TF,
    .name = "TF",
    .short_name = "tf",
    .worktypes = {"TF"},
    .outcome = OUTCOME_FACTORS,
    .has_checksum = true,
    .code_found = 1,
    .code_nothing = 4,
    .report_fields = {"sf", "ef", "f"},
    .write_result = write_result,
    .keywords = keywords,
    .read_fields = read_fields,
    .write_fields = write_fields,
    .has_levels = true,
    .subtract = subtract,
    .split = open_ranges,
    .fixes_what_is_tried = fixes_what_is_tried,
    .after_factor = AFTER_FACTOR_ENDS_UNLESS_CONTINUED,
};
