/* The certification of a proof: its work lines, what covers it, and its result. */
#include <inttypes.h>

#include "protocol/overlap.h"
#include "protocol/result.h"
#include "protocol/workline_forms.h"

/* clang-format off */
static const struct keyword keywords[] = {
    {"Cert", WORK_CERT, 0, "id,1,2,exponent,-1,squarings",
     200, {NUMBER_FIELDS, "ns"}},
    {NULL},
};
/* clang-format on */

static void read_fields(struct parser *parser, struct workline *line)
{
    parser_expect_form(parser, parser->count == 5);
    forms_read_kbnc(parser, line);
    line->squarings = parser_whole_at(parser, 4, "number of squarings", INT64_MAX);
    if (!line->squarings)
        parser_refuse(parser, "the number of squarings must be above 0");
    if (!line->assignment_id[0])
        parser_refuse(parser, "Cert needs an assignment id, by which its start value is fetched");
}

static void write_fields(char *text, const struct keyword *keyword, const struct workline *line)
{
    (void)keyword;
    forms_append_kbnc(text, line);
    forms_append(text, ",%" PRIu64, line->squarings);
}

static json_t *write_result(const struct result *result, const struct workline *line)
{
    return json_pack("{ss sI sI}", "sha3-hash", result->sha3_hash, "squarings",
                     (json_int_t)line->squarings, "shift-count", (json_int_t)result->shift);
}

const struct kind cert_protocol = {
    .type = WORK_CERT,
    .name = "CERT",
    .short_name = "cert",
    .worktypes = {"Cert"},
    .outcome = OUTCOME_HASH,
    .has_error_code = true,
    .code_nothing = 200,
    .report_fields = {NUMBER_FIELDS, "s3", "ec", "sc"},
    .write_result = write_result,
    .keywords = keywords,
    .read_fields = read_fields,
    .write_fields = write_fields,
    .needs_assignment = true,
    .subtract = overlap_subtract_assignment,
    .after_factor = AFTER_FACTOR_GOES_ON,
};
