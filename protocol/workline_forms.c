#include "protocol/workline_forms.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { FACTORED_BITS_MAX = 200, TESTS_SAVED_MAX = 100, KBNC_FIELDS = 4 };

static double bits_at(struct parser *parser, size_t i)
{
    return parser_real_at(parser, i, "bit level", FACTORED_BITS_MAX);
}

static double tests_saved_at(struct parser *parser, size_t i)
{
    return parser_real_at(parser, i, "tests saved", TESTS_SAVED_MAX);
}

static bool field_equals(const struct parser *parser, size_t i, const char *text)
{
    return i < parser->count && strcmp(parser->field[i], text) == 0;
}

/* The number k*b^n+c. */
static void read_kbnc(struct parser *parser, struct workline *line)
{
    parser_expect_form(parser, parser->count >= KBNC_FIELDS);
    if (!field_equals(parser, 0, "1") || !field_equals(parser, 1, "2") ||
        !field_equals(parser, 3, "-1"))
        parser_refuse(parser, "not a Mersenne number: k,b,n,c must be 1,2,exponent,-1");
    line->exponent = parser_exponent_at(parser, 2);
}

/* Reads k,b,n,c or a bare exponent, and returns the count of fields that it took. No form has more
 * than two fields after a bare exponent. */
static size_t read_number(struct parser *parser, struct workline *line)
{
    bool begins_as_kbnc = field_equals(parser, 0, "1") && field_equals(parser, 1, "2");
    if (parser->count >= KBNC_FIELDS || begins_as_kbnc) {
        read_kbnc(parser, line);
        return KBNC_FIELDS;
    }
    line->exponent = parser_exponent_at(parser, 0);
    return 1;
}

static void read_factor(struct parser *parser, struct workline *line)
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

static void read_pfactor(struct parser *parser, struct workline *line)
{
    size_t at = read_number(parser, line);
    parser_expect_form(parser, parser->count <= at + 2);
    line->factored_bits = bits_at(parser, at);
    if (at == KBNC_FIELDS)
        line->tests_saved = tests_saved_at(parser, at + 1);
    else if (parser->count == 3) /* Prime95's old form */
        line->tests_saved = parser_whole_at(parser, 2, "double-check flag", 1) ? 1 : 1.3;
}

static void read_number_and_bounds(struct parser *parser, struct workline *line)
{
    read_kbnc(parser, line);
    line->b1 = parser_whole_at(parser, 4, "B1", INT64_MAX);
    line->b2 = parser_whole_at(parser, 5, "B2", INT64_MAX);
    if (!line->b1)
        parser_refuse(parser, "B1 must be above 0");
}

static void read_pminus1(struct parser *parser, struct workline *line)
{
    parser_expect_form(parser, parser->count >= 6 && parser->count <= 8);
    read_number_and_bounds(parser, line);

    /* The start of stage 2 may stand alone, if it is too large for a bit level. */
    size_t start_at = 7;
    if (parser->count == 7 && strtod(parser->field[6], NULL) > FACTORED_BITS_MAX)
        start_at = 6;
    else
        line->factored_bits = bits_at(parser, 6);
    uint64_t most = line->b2 ? line->b2 : INT64_MAX;
    line->b2_start = parser_whole_at(parser, start_at, "start of stage 2", most);
}

static void read_prp(struct parser *parser, struct workline *line)
{
    if (parser->count == 7)
        parser_refuse(parser,
                      "a base needs a residue type after it, and known factors go in quotes");
    size_t at = read_number(parser, line);
    parser_expect_form(parser, parser->count <= at + 4);
    if (parser->count == 5 && strtod(parser->field[4], NULL) > FACTORED_BITS_MAX)
        parser_refuse_text(parser, "bit level", parser->field[4],
                           "is too large; known factors go in quotes");
    line->factored_bits = bits_at(parser, at);
    line->tests_saved = tests_saved_at(parser, at + 1);

    unsigned base = parser_whole_at(parser, at + 2, "base", UINT_MAX);
    if (base == 1 || base == 2)
        parser_refuse(parser, "base %u proves nothing: every Mersenne number passes", base);
    line->base = base ? base : 3;

    line->residue_type = parser_whole_at(parser, at + 3, "residue type", 5);
    if (line->residue_type == 0 || line->residue_type == 5)
        line->residue_type = workline_usual_type(line);

    if ((line->b1 || line->b2) && line->tests_saved == 0)
        line->tests_saved = 1;
}

static void read_ll(struct parser *parser, struct workline *line)
{
    size_t at = read_number(parser, line);
    parser_expect_form(parser, parser->count <= at + 2);
    line->factored_bits = bits_at(parser, at);
    bool lacks_pm1 = parser->count == at + 2 && !parser_whole_at(parser, at + 1, "P-1 flag", 1);
    if (lacks_pm1 || line->b1 || line->b2)
        line->tests_saved = line->double_check ? 1 : 2;
}

static void read_cert(struct parser *parser, struct workline *line)
{
    parser_expect_form(parser, parser->count == 5);
    read_kbnc(parser, line);
    line->squarings = parser_whole_at(parser, 4, "number of squarings", INT64_MAX);
    if (!line->squarings)
        parser_refuse(parser, "the number of squarings must be above 0");
    if (!line->assignment_id[0])
        parser_refuse(parser, "Cert needs an assignment id, by which its start value is fetched");
}

static void read_ecm(struct parser *parser, struct workline *line)
{
    parser_expect_form(parser, parser->count >= 5 && parser->count <= 8);
    read_number_and_bounds(parser, line);
    line->curves = 100;
    if (parser->count > 6)
        line->curves = parser_whole_at(parser, 6, "number of curves", INT64_MAX);
    parser_whole_at(parser, 7, "sigma", UINT64_MAX);
}

void forms_read(struct parser *parser, struct workline *line)
{
    switch (line->type) {
    case WORK_TF:
        read_factor(parser, line);
        break;
    case WORK_PM1:
        if (parser->keyword->traits & KEYWORD_BOUNDS_AS_FIELDS)
            read_pminus1(parser, line);
        else
            read_pfactor(parser, line);
        break;
    case WORK_PRP:
        read_prp(parser, line);
        break;
    case WORK_LL:
        read_ll(parser, line);
        break;
    case WORK_CERT:
        read_cert(parser, line);
        break;
    case WORK_ECM:
        read_ecm(parser, line);
        break;
    }

    /* Prime95's users write 1 for no stage 2. Any other low B2 is more likely a slip. */
    if (line->b2 == 1 && line->b1)
        line->b2 = line->b1;
    if (line->b2 && line->b2 < line->b1)
        parser_refuse(parser, "B2 is below B1; are the bounds swapped? For stage 1 alone, B2 = B1");
}
