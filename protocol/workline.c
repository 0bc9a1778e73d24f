#include "protocol/workline.h"

#include <ctype.h>
#include <errno.h>
#include <gmp.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"
#include "protocol/divisor.h"

#define DIGITS "0123456789"
#define BLANKS " \t\r\n\f\v"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

enum {
    FIELDS_MAX = 12,
    FACTORED_BITS_MAX = 200,
    TESTS_SAVED_MAX = 100,
    QUOTED_MAX = 12, /* of a bad field in a message: too little to give an id away */
};

/* What follows the keyword and the id. Only the first failure is kept, so the readers of single
 * fields can be called in a row, and they return 0 for a field that is absent or bad. */
struct fields {
    char *storage[FIELDS_MAX];
    char **field;
    size_t count;
    const struct keyword *keyword;
    bool failed;
    struct error *err;
};

PRINTF_LIKE(2) static void refuse(struct fields *f, const char *format, ...)
{
    if (f->failed)
        return;
    char text[sizeof f->err->text];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    error_set(f->err, ERROR_INPUT, "%s", text);
    f->failed = true;
}

static void refuse_text(struct fields *f, const char *name, const char *text, const char *fault)
{
    refuse(f, "%s \"%.*s%s\" %s", name, QUOTED_MAX, text, strlen(text) > QUOTED_MAX ? "..." : "",
           fault);
}

static void expect_form(struct fields *f, bool fits)
{
    if (!fits)
        refuse(f, "too few or too many fields; expected %s=%s", f->keyword->name,
               f->keyword->fields);
}

static char *trim(char *text)
{
    text += strspn(text, BLANKS);
    for (char *end = strchr(text, '\0'); end > text && strchr(BLANKS, end[-1]);)
        *--end = '\0';
    return text;
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

static double parse_real(struct fields *f, const char *text, const char *name)
{
    char *end = NULL;
    double value = strtod(text, &end);
    if (text_is_made_of(text, DIGITS ".eE+-") && !*end && *text != '-' && isfinite(value))
        return value;
    refuse_text(f, name, text, *text == '-' ? "is negative" : "is not a number");
    return 0;
}

/* Other programs write whole numbers as 76.0 and 3e7, too. */
static uint64_t parse_whole(struct fields *f, const char *text, const char *name, uint64_t most)
{
    uint64_t value = 0;
    bool fits = false;
    if (text_is_made_of(text, DIGITS)) {
        errno = 0;
        value = strtoull(text, NULL, 10);
        fits = errno == 0;
    } else {
        double real = parse_real(f, text, name);
        if (real != floor(real))
            refuse_text(f, name, text, "is not a whole number");
        fits = real < 0x1p53;
        value = fits ? (uint64_t)real : 0;
    }
    if (fits && value <= most)
        return value;
    char fault[48];
    snprintf(fault, sizeof fault, "is above the limit of %" PRIu64, most);
    refuse_text(f, name, text, fault);
    return 0;
}

static uint64_t whole_at(struct fields *f, size_t i, const char *name, uint64_t most)
{
    return i < f->count ? parse_whole(f, f->field[i], name, most) : 0;
}

/* Kept to six decimals, so that it survives being written again. */
static double real_at(struct fields *f, size_t i, const char *name, int most)
{
    double value = i < f->count ? parse_real(f, f->field[i], name) : 0;
    if (value > most)
        refuse(f, "%s %g is above the limit of %d", name, value, most);
    return round(value * 1e6) / 1e6;
}

static double bits_at(struct fields *f, size_t i)
{
    return real_at(f, i, "bit level", FACTORED_BITS_MAX);
}

static const char *without_m(const char *exponent)
{
    return exponent + starts_with(exponent, "M");
}

static uint64_t exponent_at(struct fields *f, size_t i)
{
    if (f->failed)
        return 0;
    const char *text = without_m(f->field[i]);
    if (!text_is_made_of(text, DIGITS))
        refuse_text(f, "exponent", f->field[i], "is not a positive whole number");
    uint64_t exponent = parse_whole(f, text, "exponent", UINT64_MAX);

    mpz_t p;
    mpz_init_set_ui(p, exponent);
    if (!mpz_probab_prime_p(p, 24)) /* Baillie-PSW, which is exact below 2^64 */
        refuse(f, "exponent %" PRIu64 " is not prime", exponent);
    mpz_clear(p);
    return exponent;
}

/* The exponent of k,b,n,c. */
static uint64_t mersenne_exponent(struct fields *f)
{
    if (!f->failed && (strcmp(f->field[0], "1") != 0 || strcmp(f->field[1], "2") != 0 ||
                       strcmp(f->field[3], "-1") != 0))
        refuse(f, "not a Mersenne number: k,b,n,c must be 1,2,exponent,-1");
    return exponent_at(f, 2);
}

static void read_factor(struct fields *f, struct workline *line)
{
    expect_form(f, f->count == 2 || f->count == 3);
    line->exponent = exponent_at(f, 0);
    line->bit_lo = whole_at(f, 1, "lower bit level", TF_BITS_MAX);
    line->bit_hi = f->count > 2 ? whole_at(f, 2, "upper bit level", TF_BITS_MAX)
                                : workline_target_bits(line->exponent);
    if (line->bit_lo >= line->bit_hi)
        refuse(f, "the lower bit level, %u, must be below the %s, %u", line->bit_lo,
               f->count > 2 ? "upper" : "usual target", line->bit_hi);
}

static void read_pfactor(struct fields *f, struct workline *line)
{
    expect_form(f, f->count == 1 || f->count == 3 || f->count == 6);
    line->exponent = f->count == 6 ? mersenne_exponent(f) : exponent_at(f, 0);
    if (f->count == 3) {
        line->factored_bits = bits_at(f, 1);
        line->tests_saved = whole_at(f, 2, "double-check flag", 1) ? 1 : 1.3;
    } else {
        line->factored_bits = bits_at(f, 4);
        line->tests_saved = real_at(f, 5, "tests saved", TESTS_SAVED_MAX);
    }
}

static void read_number_and_bounds(struct fields *f, struct workline *line)
{
    line->exponent = mersenne_exponent(f);
    line->b1 = whole_at(f, 4, "B1", INT64_MAX);
    line->b2 = whole_at(f, 5, "B2", INT64_MAX);
    if (!line->b1)
        refuse(f, "B1 must be above 0");
}

static void read_pminus1(struct fields *f, struct workline *line)
{
    expect_form(f, f->count >= 6 && f->count <= 8);
    read_number_and_bounds(f, line);
    line->factored_bits = bits_at(f, 6);
    line->b2_start = whole_at(f, 7, "start of stage 2", line->b2 ? line->b2 : INT64_MAX);
}

static void read_prp(struct fields *f, struct workline *line)
{
    if (f->count == 7)
        refuse(f, "a base needs a residue type after it, and known factors go in quotes");
    expect_form(f, f->count == 1 || f->count == 4 || f->count == 6 || f->count == 8);
    line->exponent = f->count == 1 ? exponent_at(f, 0) : mersenne_exponent(f);
    line->factored_bits = bits_at(f, 4);
    line->tests_saved = real_at(f, 5, "tests saved", TESTS_SAVED_MAX);

    unsigned base = whole_at(f, 6, "base", UINT_MAX);
    if (base == 1 || base == 2)
        refuse(f, "base %u proves nothing: every Mersenne number passes", base);
    line->base = base ? base : 3;

    unsigned type = whole_at(f, 7, "residue type", 5);
    line->residue_type = type == 0 || type == 5 ? workline_usual_type(line) : type;
}

static void read_ll(struct fields *f, struct workline *line)
{
    expect_form(f, f->count <= 3);
    line->exponent = exponent_at(f, 0);
    line->factored_bits = bits_at(f, 1);
    if (f->count == 3 && !whole_at(f, 2, "P-1 flag", 1))
        line->tests_saved = line->double_check ? 1 : 2;
}

static void read_cert(struct fields *f, struct workline *line)
{
    expect_form(f, f->count == 5);
    line->exponent = mersenne_exponent(f);
    line->squarings = whole_at(f, 4, "number of squarings", INT64_MAX);
    if (!line->squarings)
        refuse(f, "the number of squarings must be above 0");
    if (!line->assignment_id[0])
        refuse(f, "Cert needs an assignment id, by which its start value is fetched");
}

static void read_ecm(struct fields *f, struct workline *line)
{
    expect_form(f, f->count >= 5 && f->count <= 8);
    read_number_and_bounds(f, line);
    line->curves = f->count > 6 ? whole_at(f, 6, "number of curves", INT64_MAX) : 100;
    whole_at(f, 7, "sigma", UINT64_MAX);
}

static void read_fields(struct fields *f, struct workline *line)
{
    switch (line->type) {
    case WORK_TF:
        read_factor(f, line);
        break;
    case WORK_PM1:
        if (f->keyword->traits & KEYWORD_BOUNDS_AS_FIELDS)
            read_pminus1(f, line);
        else
            read_pfactor(f, line);
        break;
    case WORK_PRP:
        read_prp(f, line);
        break;
    case WORK_LL:
        read_ll(f, line);
        break;
    case WORK_CERT:
        read_cert(f, line);
        break;
    case WORK_ECM:
        read_ecm(f, line);
        break;
    }
}

static const struct keyword *find_keyword(struct fields *f, const char *name)
{
    const struct keyword *keyword = keyword_named(name);
    if (!keyword)
        refuse_text(f, "keyword", name,
                    "is unknown; expected PRP, PRPDC, Test, DoubleCheck, Factor, Pfactor, Pminus1 "
                    "or Cert");
    return keyword;
}

/* Reads "B1=n,B2=n;" if it is there, and returns what follows. */
static char *read_prefix(struct fields *f, char *text, struct workline *line)
{
    if (!starts_with(text, "B1") && !starts_with(text, "B2"))
        return text;
    char *prefix = strsep(&text, ";");
    if (!text || !*trim(text)) {
        refuse(f, "bounds must be followed by \";\" and the work, as in B1=n,B2=n;PRP=...");
        return prefix;
    }
    while (prefix) {
        char *value = strsep(&prefix, ",");
        const char *name = trim(strsep(&value, "="));
        if (value && strcasecmp(name, "B1") == 0)
            line->b1 = parse_whole(f, trim(value), "B1", INT64_MAX);
        else if (value && strcasecmp(name, "B2") == 0)
            line->b2 = parse_whole(f, trim(value), "B2", INT64_MAX);
        else
            refuse_text(f, "bound", name, "is neither B1=n nor B2=n");
    }
    return text;
}

/* Moves the quoted list from the end of the text to `factors`. */
static void take_known_factors(struct fields *f, char *text, char factors[KNOWN_FACTORS_MAX])
{
    char *list = strchr(text, '"');
    if (!list)
        return;
    *list++ = '\0';
    char *close = strchr(list, '"'), *comma = strrchr(text, ',');
    if (!close || close[1] || !comma || *trim(comma + 1)) {
        refuse(f, "known factors come last, in one pair of quotes; is the line cut short?");
        return;
    }
    *comma = *close = '\0';

    size_t used = 0;
    for (list = *trim(list) ? list : NULL; list && !f->failed;) {
        const char *factor = trim(strsep(&list, ","));
        const char *digits = factor + strspn(factor, "0");
        if (!text_is_made_of(digits, DIGITS) || strcmp(digits, "1") == 0)
            refuse_text(f, "known factor", factor, "is not a whole number above 1");
        else if (used + strlen(digits) + 1 >= KNOWN_FACTORS_MAX)
            refuse(f, "the known factors are above the limit of %d characters",
                   KNOWN_FACTORS_MAX - 2);
        else
            used +=
                snprintf(factors + used, KNOWN_FACTORS_MAX - used, "%s%s", used ? "," : "", digits);
    }
}

static void check_known_factors(struct fields *f, const struct workline *line)
{
    char copy[KNOWN_FACTORS_MAX];
    snprintf(copy, sizeof copy, "%s", line->factor_list);
    mpz_t factor, product;
    mpz_init(factor);
    mpz_init_set_ui(product, 1);
    for (char *list = copy; list && !f->failed;) {
        const char *digits = strsep(&list, ",");
        mpz_set_str(factor, digits, 10);
        mpz_mul(product, product, factor);
        if (!divides_mersenne(factor, line->exponent))
            refuse(f, "known factor %.200s does not divide M%" PRIu64, digits, line->exponent);
    }
    if (!divides_mersenne(product, line->exponent))
        refuse(f, "a known factor is repeated: their product does not divide M%" PRIu64,
               line->exponent);
    if (mpz_sizeinbase(product, 2) == line->exponent)
        refuse(f, "nothing is left to test: the known factors are all of M%" PRIu64,
               line->exponent);
    mpz_clears(factor, product, NULL);
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* The one copy of the text, which lasts as long as the process. */
static const char *intern(const char *text)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static void *texts;
    char *copy = memory_printf("%s", text);
    pthread_mutex_lock(&lock);
    char **node = tsearch(copy, &texts, compare_texts), *kept = node ? *node : copy;
    pthread_mutex_unlock(&lock);
    if (kept != copy)
        free(copy);
    return kept;
}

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

static void drop_field(struct fields *f)
{
    f->field++;
    f->count--;
}

static void take_id(struct fields *f, struct workline *line)
{
    const char *id = f->field[0];
    size_t length = strlen(id);
    /* mfaktc takes any label, but one as long as an id is more likely a damaged id. */
    bool is_long = length >= ASSIGNMENT_ID_DIGITS - 8 && !strchr(id, '=');
    bool is_label =
        line->type == WORK_TF && f->count == 4 && !isdigit((unsigned char)*without_m(id));

    if (length == ASSIGNMENT_ID_DIGITS && text_is_made_of(id, DIGITS "abcdefABCDEF"))
        memcpy(line->assignment_id, id, length);
    else if (is_long && length == ASSIGNMENT_ID_DIGITS)
        refuse(f, "the assignment id holds a character that is not a hex digit");
    else if (is_long)
        refuse(f, "the assignment id has %zu characters, not %d", length, ASSIGNMENT_ID_DIGITS);
    else
        line->may_reserve = strcasecmp(id, "N/A") != 0 && strcmp(id, "0") != 0 && !is_label;

    if (!line->may_reserve)
        drop_field(f);
}

static void split_fields(struct fields *f, char *text, struct workline *line)
{
    for (f->field = f->storage; text && f->count < FIELDS_MAX;)
        f->field[f->count++] = trim(strsep(&text, ","));
    expect_form(f, !text && (f->count > 1 || *f->field[0]));
    take_id(f, line);

    /* Prime95's hints about its own transforms. */
    while (f->count && (starts_with(*f->field, "FFT") || starts_with(*f->field, "EXT=")))
        drop_field(f);
    expect_form(f, f->count > 0);
    for (size_t i = 0; i < f->count; i++)
        if (strchr(f->field[i], '='))
            refuse(f, "there is a second \"=\"; have two lines run together?");
}

static void read_job(struct fields *f, char *text, struct workline *line)
{
    for (const char *c = text; *c; c++)
        if ((*c < ' ' && *c != '\t') || *c > '~')
            refuse(f, "character %td is not printable ASCII", c - text + 1);

    text = read_prefix(f, text, line);
    bool is_bare = text_is_made_of(without_m(text), DIGITS);
    if (!is_bare && !strchr(text, '='))
        refuse(f, "there is no \"=\"; expected an exponent, or a line such as PRP=1,2,86243,-1");
    const struct keyword *keyword = find_keyword(f, is_bare ? "PRP" : trim(strsep(&text, "=")));
    if (f->failed)
        return;
    line->type = keyword->type;
    line->double_check = keyword->traits & KEYWORD_DOUBLE_CHECK;
    f->keyword = keyword;

    if ((line->b1 || line->b2) && !(keyword->traits & KEYWORD_TAKES_PREFIX))
        refuse(f, "%s takes no bounds in front", keyword->name);
    char factors[KNOWN_FACTORS_MAX] = "";
    take_known_factors(f, text, factors);
    line->factor_list = *factors ? factors : NULL;
    if (line->factor_list && !(keyword->traits & KEYWORD_TAKES_FACTORS))
        refuse(f, "%s takes no known factors", keyword->name);

    split_fields(f, text, line);
    read_fields(f, line);
    bool is_test = line->type == WORK_PRP || line->type == WORK_LL;
    if (is_test && (line->b1 || line->b2) && line->tests_saved == 0)
        line->tests_saved = line->type == WORK_LL && !line->double_check ? 2 : 1;
    if (line->b2 && line->b2 < line->b1)
        refuse(f, "B2 is below B1; are the bounds swapped?");
    if (line->factor_list && !f->failed)
        check_known_factors(f, line);
    line->factor_list = *factors && !f->failed ? intern(factors) : NULL;
}

static size_t length_before_comment(const char *text)
{
    size_t length = 0;
    for (const char *c = text; *c && *c != '#' && !starts_with(c, "//") && !starts_with(c, "\\\\");
         c++)
        length++;
    return length;
}

int workline_parse(const char *text, struct workline *line, struct error *err)
{
    /* Joining files leaves a byte-order mark at the start of any line. */
    if (starts_with(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    text += strspn(text, BLANKS);
    size_t length = length_before_comment(text);
    if (length == 0 || *text == ';' || *text == '[')
        return 0;
    if (length >= WORKLINE_MAX)
        return error_set(err, ERROR_INPUT, "the line is above the limit of %d characters",
                         WORKLINE_MAX - 1);

    char copy[WORKLINE_MAX];
    memcpy(copy, text, length);
    copy[length] = '\0';
    memset(line, 0, sizeof *line);
    struct fields fields = {.err = err};
    read_job(&fields, trim(copy), line);
    return fields.failed ? -1 : 1;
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
