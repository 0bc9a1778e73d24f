/* Cuts a work line into its parts: [bounds;]Keyword=[id,]fields[,"known factors"] [# comment] */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "protocol/workline_factors.h"

#define HEX_DIGITS DIGITS "abcdefABCDEF"

static void check_characters(struct parser *parser, const char *text)
{
    for (const char *c = text; *c; c++)
        if ((*c < ' ' && *c != '\t') || *c > '~')
            parser_refuse(parser, "character %td is not printable ASCII", c - text + 1);
}

/* Reads "B1=n,B2=n;" if it is there, and returns what follows. */
static char *read_prefix(struct parser *parser, char *text, struct workline *line)
{
    if (!text_starts_with(text, "B1") && !text_starts_with(text, "B2"))
        return text;
    char *prefix = strsep(&text, ";");
    if (!text || !*text_trim(text)) {
        parser_refuse(parser,
                      "bounds must be followed by \";\" and the work, as in B1=n,B2=n;PRP=...");
        return prefix;
    }
    while (prefix) {
        char *value = strsep(&prefix, ",");
        const char *name = text_trim(strsep(&value, "="));
        if (value && strcasecmp(name, "B1") == 0)
            line->b1 = parser_whole(parser, text_trim(value), "B1", INT64_MAX);
        else if (value && strcasecmp(name, "B2") == 0)
            line->b2 = parser_whole(parser, text_trim(value), "B2", INT64_MAX);
        else
            parser_refuse_text(parser, "bound", name, "is neither B1=n nor B2=n");
    }
    return text_trim(text);
}

/* Returns what follows it. */
static char *read_keyword(struct parser *parser, char *text)
{
    const char *name = "PRP";
    if (strchr(text, '='))
        name = text_trim(strsep(&text, "="));
    else if (!parser_looks_like_exponent(text))
        parser_refuse(
            parser, "there is no \"=\"; expected an exponent, or a line such as PRP=1,2,86243,-1");
    parser->keyword = keyword_named(name);
    if (!parser->keyword)
        parser_refuse_text(parser, "keyword", name,
                           "is unknown; expected PRP, PRPDC, Test, DoubleCheck, Factor, Pfactor, "
                           "Pminus1, ECM or Cert");
    return text;
}

static void drop_first_field(struct parser *parser)
{
    parser->count--;
    memmove(parser->field, parser->field + 1, parser->count * sizeof *parser->field);
}

/* Nearly as long as an id, and nearly all hex. */
static bool resembles_id(const char *text)
{
    size_t hex_digits = 0;
    for (const char *c = text; *c; c++)
        if (strchr(HEX_DIGITS, *c))
            hex_digits++;
    return hex_digits >= ASSIGNMENT_ID_DIGITS - 8 && !strchr(text, '=');
}

/* mfaktc takes any text in place of an id. A number is no label if a bit level follows it. */
static bool begins_with_label(const struct parser *parser)
{
    if (!(parser->keyword->traits & KEYWORD_TAKES_LABEL) || parser->count != 4)
        return false;
    return !parser_looks_like_exponent(parser->field[0]) ||
           strtod(parser->field[1], NULL) > TF_BITS_MAX;
}

static void read_id(struct parser *parser, struct workline *line)
{
    const char *id = parser->field[0];
    size_t length = strlen(id);
    bool says_none = !*id || strcasecmp(id, "N/A") == 0 || strcmp(id, "0") == 0;

    if (length == ASSIGNMENT_ID_DIGITS && text_is_made_of(id, HEX_DIGITS))
        memcpy(line->assignment_id, id, length);
    else if (resembles_id(id) && length == ASSIGNMENT_ID_DIGITS)
        parser_refuse(parser, "the assignment id holds a character that is not a hex digit");
    else if (resembles_id(id))
        parser_refuse(parser, "the assignment id has %zu characters, not %d", length,
                      ASSIGNMENT_ID_DIGITS);
    else
        line->may_reserve = !says_none && !begins_with_label(parser);

    if (!line->may_reserve)
        drop_first_field(parser);
}

static bool is_transform_hint(const char *field)
{
    return text_starts_with(field, "FFT") || text_starts_with(field, "EXT=");
}

static void split_fields(struct parser *parser, char *text, struct workline *line)
{
    while (text && parser->count < PARSER_FIELDS_MAX)
        parser->field[parser->count++] = text_trim(strsep(&text, ","));
    parser_expect_form(parser, text == NULL);
    read_id(parser, line);

    /* Prime95's, about its own transforms. */
    while (parser->count && is_transform_hint(parser->field[0]))
        drop_first_field(parser);
    parser_expect_form(parser, parser->count > 0);
    for (size_t i = 0; i < parser->count; i++)
        if (strchr(parser->field[i], '='))
            parser_refuse(parser, "there is a second \"=\"; have two lines run together?");
}

static void check_bounds(struct parser *parser, struct workline *line)
{
    /* Prime95's users write 1 for no stage 2. Any other low B2 is more likely a slip. */
    if (line->b2 == 1 && line->b1)
        line->b2 = line->b1;
    if (line->b2 && line->b2 < line->b1)
        parser_refuse(parser, "B2 is below B1; are the bounds swapped? For stage 1 alone, B2 = B1");
}

static void read_job(struct parser *parser, char *text, struct workline *line)
{
    check_characters(parser, text);
    text = read_prefix(parser, text, line);
    text = read_keyword(parser, text);
    if (parser->failed)
        return;
    const struct keyword *keyword = parser->keyword;
    line->type = keyword->type;
    line->double_check = keyword->traits & KEYWORD_DOUBLE_CHECK;
    if ((line->b1 || line->b2) && !(keyword->traits & KEYWORD_TAKES_PREFIX))
        parser_refuse(parser, "%s takes no bounds in front", keyword->name);

    char factors[KNOWN_FACTORS_MAX] = "";
    known_factors_take(parser, text, factors);
    if (*factors && !(keyword->traits & KEYWORD_TAKES_FACTORS))
        parser_refuse(parser, "%s takes no known factors", keyword->name);
    if (*factors)
        line->factor_list = factors;

    split_fields(parser, text, line);
    kind_of(line->type)->read_fields(parser, line);
    check_bounds(parser, line);
    if (*factors)
        line->factor_list = known_factors_keep(parser, factors, line->exponent);
}

static void cut_comment(char *text)
{
    static const char *const marks[] = {"#", "//", "\\\\"};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        char *mark = strstr(text, marks[i]);
        if (mark)
            *mark = '\0';
    }
}

/* A "[Worker #1]" that lacked its newline has a job after it. */
static char *skip_section_header(char *text)
{
    if (*text != '[')
        return text;
    char *close = strchr(text, ']');
    return close ? close + 1 : text;
}

static int parse_uncommented(char *text, struct workline *line, struct error *err)
{
    if (!*text || *text == ';')
        return 0;
    if (strlen(text) >= WORKLINE_MAX)
        return error_set(err, ERROR_INPUT, "the line is above the limit of %d characters",
                         WORKLINE_MAX - 1);
    memset(line, 0, sizeof *line);
    struct parser parser = {.err = err};
    read_job(&parser, text, line);
    return parser.failed ? -1 : 1;
}

int workline_parse(const char *text, struct workline *line, struct error *err)
{
    char *copy = memory_printf("%s", text);
    char *job = skip_section_header(text_trim(copy));
    cut_comment(job);
    int rc = parse_uncommented(text_trim(job), line, err);
    free(copy);
    return rc;
}

bool workline_add_known_factor(struct workline *line, const char *factor)
{
    const char *known = workline_known_factors(line);
    char *list = memory_printf("%s%s%s", known, *known ? "," : "", factor);
    struct workline longer = *line;
    longer.factor_list = list;
    bool is_sound = workline_check(&longer, &(struct error){0}) == 0;
    free(list);
    if (is_sound)
        *line = longer;
    return is_sound;
}

int workline_check(struct workline *line, struct error *err)
{
    char text[WORKLINE_MAX];
    workline_format(line, text);
    if (workline_parse(text, line, err) < 0)
        return -1;
    return 0;
}
