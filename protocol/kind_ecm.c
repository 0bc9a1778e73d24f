/* ECM: its work lines, what covers it, and its result, which has Prime95's keys. */
#include <inttypes.h>
#include <sys/param.h>
#include <sys/random.h>

#include "base/field.h"
#include "protocol/divisor.h"
#include "protocol/overlap.h"
#include "protocol/result.h"
#include "protocol/workline_forms.h"

#define TRAITS (KEYWORD_TAKES_FACTORS | KEYWORD_BOUNDS_AS_FIELDS | KEYWORD_TAKES_COMPOSITE)
#define FIELDS "[id,]1,2,exponent,-1,B1[,B2[,curves[,sigma]]]"

enum { USUAL_CURVES = 100, CURVES_MAX = 1000000000 };

/* Of Suyama's curves, those of 0, 1, 3 and 5 are singular. */
enum { SIGMA_MIN = 6 };

/* Prime95's limits. Smaller factors are all known, and turn up when a line leaves them out. */
enum { SENT_FACTOR_DIGITS_MIN = 21, SENT_B1_MIN = 50000 };

/* clang-format off */
static const struct keyword keywords[] = {
    {"ECM2", WORK_ECM, TRAITS, FIELDS,
     5, {NUMBER_FIELDS, "B1", "B2", "CR"}},
    {"ECM", WORK_ECM, TRAITS, FIELDS,
     5, {NUMBER_FIELDS, "B1", "B2", "CR"}},
    {NULL},
};
/* clang-format on */

/* A shell takes the quotes off a known factor, which then stands where a sigma would. */
static bool sigma_is_a_factor(const struct workline *line)
{
    const mp_limb_t sigma = line->sigma;
    mpz_t view;
    return divides_mersenne(mpz_roinit_n(view, &sigma, 1), line->exponent);
}

static void read_fields(struct parser *parser, struct workline *line)
{
    parser_expect_form(parser, parser->count >= 5 && parser->count <= 8);
    forms_read_number_and_bounds(parser, line);
    line->curves = USUAL_CURVES;
    if (parser->count > 6)
        line->curves = parser_whole_at(parser, 6, "number of curves", CURVES_MAX);
    if (!line->curves)
        parser_refuse(parser, "the number of curves must be above 0");

    line->sigma = parser_whole_at(parser, 7, "sigma", UINT64_MAX);
    if (line->sigma && line->sigma < SIGMA_MIN)
        parser_refuse(parser, "sigma must be at least %d, or 0 for random curves", SIGMA_MIN);
    if (!parser->failed && line->curves > 1 && sigma_is_a_factor(line))
        parser_refuse_text(parser, "sigma", parser->field[7],
                           "is a factor; known factors go in quotes");
    if (line->sigma)
        line->curves = 1;
}

static void write_fields(char *text, const struct keyword *keyword, const struct workline *line)
{
    (void)keyword;
    forms_append_number_and_bounds(text, line);
    forms_append(text, ",%" PRIu64, line->curves);
    if (line->sigma)
        forms_append(text, ",%" PRIu64, line->sigma);
}

/* Random curves are new work however many have been run, unless they are one assignment's, or
 * the assignment is for a job that awaits one. */
static enum coverage subtract(struct remainder *left, const struct workline *other)
{
    const struct workline *line = &left->line;
    bool is_its_reservation = other->may_reserve && line->assignment_id[0];
    if ((line->sigma || is_its_reservation) && workline_is_copy(other, line))
        return COVERS_ALL;
    return overlap_subtract_assignment(left, other);
}

/* JSON readers take no larger number than a signed one of 64 bits. */
static json_t *sigma_to_json(uint64_t sigma)
{
    if (sigma > INT64_MAX)
        return json_sprintf("%" PRIu64, sigma);
    return json_integer((json_int_t)sigma);
}

/* Two runs of one line can end in the same second. If their results were alike, PrimeNet, a work
 * folder and an import would each take the second for a copy of the first. */
static void mark_run(json_t *json)
{
    uint64_t bits;
    if (getentropy(&bits, sizeof bits) == 0)
        json_object_set_new(json, "run", json_sprintf("%016" PRIX64, bits));
}

static json_t *write_result(const struct result *result, const struct workline *line)
{
    const uint64_t b2 = MAX(result->b1, result->b2);
    json_t *json = json_pack("{sI sI}", "b1", (json_int_t)result->b1, "b2", (json_int_t)b2);

    /* The family is told by where the sigma stands. */
    json_t *family = json;
    if (result->family == CURVE_ATKIN_MORAIN) {
        family = json_object();
        json_object_set_new(json, "Edwards", family);
    }
    if (*result->factors) {
        json_object_set_new(family, "sigma", sigma_to_json(result->sigma));
        json_object_set_new(json, "stage", json_integer(result->stage));
    }
    json_object_set_new(json, "curves", json_integer((json_int_t)result->curves));
    if (*result->factors && result->average_b2 && result->average_b2 != b2)
        json_object_set_new(json, "average-b2", json_integer((json_int_t)result->average_b2));
    if (!*result->factors && workline_is_repeatable(line))
        mark_run(json);
    return json;
}

static bool is_trivial(const json_t *result)
{
    const json_t *factors = json_object_get(result, "factors");
    if (!factors)
        return field_integer(result, "b1") < SENT_B1_MIN;
    for (size_t i = 0; i < json_array_size(factors); i++)
        if (json_string_length(json_array_get(factors, i)) >= SENT_FACTOR_DIGITS_MIN)
            return false;
    return true;
}

const struct kind ecm_protocol = {
    .type = WORK_ECM,
    .name = "ECM",
    .short_name = "ecm",
    .worktypes = {"ECM"},
    .outcome = OUTCOME_FACTORS,
    .has_error_code = true,
    .code_found = 3,
    .code_nothing = 6,
    .report_fields = {NUMBER_FIELDS, "CR", "B1", "B2", "stage", "f"},
    .write_result = write_result,
    .keywords = keywords,
    .read_fields = read_fields,
    .write_fields = write_fields,
    .has_bounds = true,
    .subtract = subtract,
    .is_random = true,
    .tests_cofactor = true,
    .is_trivial = is_trivial,
};
