#include "protocol/workrange.h"

#include <ctype.h>
#include <gmp.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { DIGITS_MAX = 15 };

static bool is_range_dash(const char *text, const char *dash)
{
    const char *after = dash + 1 + (toupper((unsigned char)dash[1]) == 'M');
    return dash > text && isdigit((unsigned char)dash[-1]) && isdigit((unsigned char)*after);
}

int workrange_open(struct workrange *range, const char *text, struct error *err)
{
    const char *dash = strchr(text, '-');
    while (dash && !is_range_dash(text, dash))
        dash = strchr(dash + 1, '-');
    if (!dash || dash > text + strcspn(text, "#"))
        return 0;
    const char *start = dash, *second = dash + 1 + !isdigit((unsigned char)dash[1]);
    while (start > text && isdigit((unsigned char)start[-1]))
        start--;
    char *end = NULL;
    *range = (struct workrange){text, (size_t)(start - text), .next = strtoull(start, NULL, 10)};
    range->last = strtoull(second, &end, 10);
    range->end = (size_t)(end - text);

    if (dash - start > DIGITS_MAX || end - second > DIGITS_MAX)
        return error_set(err, ERROR_INPUT, "the exponents of the range are too large");
    if (range->last < range->next)
        return error_set(err, ERROR_INPUT, "the range runs backwards");
    if (range->last - range->next > WORKRANGE_WIDTH_MAX)
        return error_set(err, ERROR_INPUT, "a range may be at most %d wide", WORKRANGE_WIDTH_MAX);
    return 1;
}

static uint64_t first_prime_from(uint64_t number)
{
    mpz_t prime;
    mpz_init_set_ui(prime, number ? number - 1 : 0);
    mpz_nextprime(prime, prime);
    uint64_t found = mpz_get_ui(prime);
    mpz_clear(prime);
    return found;
}

int workrange_next(struct workrange *range, struct workline *line, struct error *err)
{
    uint64_t prime = first_prime_from(range->next);
    if (prime > range->last) {
        if (range->has_given)
            return 0;
        return error_set(err, ERROR_INPUT, "the range holds no prime");
    }
    range->next = prime + 1;
    range->has_given = true;

    char *text = memory_printf("%.*s%" PRIu64 "%s", (int)range->start, range->text, prime,
                               range->text + range->end);
    int rc = workline_parse(text, line, err);
    free(text);
    if (rc > 0 && line->exponent != prime)
        return error_set(err, ERROR_INPUT, "only the exponent may be a range");
    if (rc > 0 && *line->assignment_id)
        return error_set(err, ERROR_INPUT, "an assignment id is for one exponent, not a range");
    return rc;
}
