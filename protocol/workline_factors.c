#include "protocol/workline_factors.h"

#include <inttypes.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "protocol/divisor.h"

enum { SHOWN_DIGITS_MAX = 200 };

const char *workline_known_factors(const struct workline *line)
{
    return line->factor_list ? line->factor_list : "";
}

static void add_factor(struct parser *parser, const char *factor, char factors[KNOWN_FACTORS_MAX])
{
    const char *digits = factor + strspn(factor, "0");
    size_t used = strlen(factors);
    if (!text_is_made_of(digits, DIGITS) || strcmp(digits, "1") == 0)
        parser_refuse_text(parser, "known factor", factor, "is not a whole number above 1");
    else if (used + strlen(digits) + 1 >= KNOWN_FACTORS_MAX)
        parser_refuse(parser, "the known factors are above the limit of %d characters",
                      KNOWN_FACTORS_MAX - 2);
    else
        snprintf(factors + used, KNOWN_FACTORS_MAX - used, "%s%s", used ? "," : "", digits);
}

void known_factors_take(struct parser *parser, char *text, char factors[KNOWN_FACTORS_MAX])
{
    char *list = strchr(text, '"');
    if (!list)
        return;
    *list++ = '\0';
    char *close = strchr(list, '"'), *comma = strrchr(text, ',');
    if (!close || close[1] || !comma || *text_trim(comma + 1)) {
        parser_refuse(parser,
                      "known factors come last, in one pair of quotes; is the line cut short?");
        return;
    }
    *comma = *close = '\0';
    if (!*text_trim(list))
        return;
    while (list && !parser->failed)
        add_factor(parser, text_trim(strsep(&list, ",")), factors);
}

static void check_known_factors(struct parser *parser, const char *factors, uint64_t exponent)
{
    mpz_t factor, product;
    mpz_inits(factor, product, NULL);
    const char *rest = factors;
    for (const char *digits = rest; !parser->failed && factors_next(factor, &rest); digits = rest) {
        int length = (int)MIN(strcspn(digits, ","), SHOWN_DIGITS_MAX);
        if (!divides_mersenne(factor, exponent))
            parser_refuse(parser, "known factor %.*s does not divide M%" PRIu64, length, digits,
                          exponent);
    }
    factors_product(product, factors);
    if (!divides_mersenne(product, exponent))
        parser_refuse(parser, "a known factor is repeated: their product does not divide M%" PRIu64,
                      exponent);
    if (mpz_sizeinbase(product, 2) == exponent)
        parser_refuse(parser, "nothing is left to test: the known factors are all of M%" PRIu64,
                      exponent);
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
    char **node = tsearch(copy, &texts, compare_texts);
    char *kept = node ? *node : copy;
    pthread_mutex_unlock(&lock);
    if (kept != copy)
        free(copy);
    return kept;
}

const char *known_factors_keep(struct parser *parser, const char *factors, uint64_t exponent)
{
    if (!parser->failed)
        check_known_factors(parser, factors, exponent);
    if (parser->failed)
        return NULL;
    return intern(factors);
}
