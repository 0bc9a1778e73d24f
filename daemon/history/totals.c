#include "daemon/history/totals.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

enum { DAY = 86400 };

static const struct grouping {
    const char *name, *sql;
} groupings[] = {
    {"day", "date(day * 86400, 'unixepoch')"},
    {"month", "strftime('%Y-%m', day * 86400, 'unixepoch')"},
    {"card", "card"},
    {"kind", "kind"},
};

static const struct grouping *grouping_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(groupings); i++)
        if (strcmp(name, groupings[i].name) == 0)
            return &groupings[i];
    return NULL;
}

bool totals_can_group_by(const char *name)
{
    return grouping_named(name) != NULL;
}

/* The columns of the table `totals`, from a single job. */
#define AS_TOTAL                                                                                   \
    "SELECT finished / 86400 AS day, card, kind, 1 AS jobs, seconds, joules, errors, credit,"      \
    " discoveries"

/* clang-format off */
#define FITS "(:card = '' OR card = :card) AND (:kind IS NULL OR kind = :kind)"
#define WHOLE_DAYS "day >= :first_day AND day < :end_day AND jobs > 0 AND " FITS

/* The jobs before the first whole day of the span and after the last. */
#define ENDS_OF_TIME(condition) \
    " UNION ALL " AS_TOTAL " FROM jobs INDEXED BY by_time" \
    "  WHERE finished BETWEEN :since AND min(:first_day * 86400 - 1, :until) AND " condition \
    " UNION ALL " AS_TOTAL " FROM jobs INDEXED BY by_time" \
    "  WHERE finished BETWEEN :end_day * 86400 AND :until AND " condition

/* The first exponent of the whole bands in the range, and the first after them. */
#define BANDS_BEGIN "((((:least - 1) >> " BAND_BITS ") + 1) << " BAND_BITS ")"
#define BANDS_END "max(((:most + 1) >> " BAND_BITS ") << " BAND_BITS ", " BANDS_BEGIN ")"

/* The tables of totals have each whole day and band, which leaves only the ends to add up. */
static const char rows_by_time[] =
    "SELECT * FROM totals WHERE " WHOLE_DAYS ENDS_OF_TIME(FITS);
static const char rows_by_exponent[] =
    "SELECT day, card, kind, jobs, seconds, joules, errors, credit, discoveries FROM band_totals"
    "  WHERE band >= " BANDS_BEGIN " >> " BAND_BITS " AND band < " BANDS_END " >> " BAND_BITS
    "  AND " WHOLE_DAYS
    ENDS_OF_TIME("exponent >= " BANDS_BEGIN " AND exponent < " BANDS_END " AND " FITS)
    " UNION ALL " AS_TOTAL " FROM jobs INDEXED BY by_exponent"
    "  WHERE exponent BETWEEN :least AND min(" BANDS_BEGIN " - 1, :most)"
    "  AND finished BETWEEN :since AND :until AND " FITS
    " UNION ALL " AS_TOTAL " FROM jobs INDEXED BY by_exponent"
    "  WHERE exponent BETWEEN " BANDS_END " AND :most"
    "  AND finished BETWEEN :since AND :until AND " FITS;
/* clang-format on */

static char *filed_rows(const struct query *query, const char *condition)
{
    if (query->jobs.last || query->unsent) /* of which the totals know nothing */
        return memory_printf(AS_TOTAL " FROM jobs WHERE %s", condition);
    return memory_printf("%s", query->exponents.last ? rows_by_exponent : rows_by_time);
}

static json_t *values_of(const struct query *query)
{
    struct query spanned = *query;
    if (!spanned.finished.last)
        spanned.finished.last = QUERY_END_OF_TIME;
    uint64_t first_day = (spanned.finished.first + DAY - 1) / DAY;
    uint64_t end_day = MAX((spanned.finished.last + 1) / DAY, first_day);
    json_t *values = query_values(&spanned);
    json_object_set_new(values, "first_day", json_integer((json_int_t)first_day));
    json_object_set_new(values, "end_day", json_integer((json_int_t)end_day));
    return values;
}

json_t *totals_ask(struct database *database, const struct query *query, const char *by,
                   struct error *err)
{
    char *condition = query_condition(query), *filed = filed_rows(query, condition);
    char *sql = memory_printf(
        "SELECT %s AS \"group\", sum(jobs) AS jobs, total(seconds) AS seconds,"
        " total(joules) AS joules, ifnull(sum(errors), 0) AS errors, total(credit) AS credit,"
        " sum(discoveries) AS discoveries"
        " FROM (%s UNION ALL " AS_TOTAL " FROM loose WHERE %s) GROUP BY 1 ORDER BY 1",
        grouping_named(by)->sql, filed, condition);
    json_t *values = values_of(query);
    json_t *groups = database_ask(database, sql, values, err);
    json_decref(values);
    free(sql);
    free(filed);
    free(condition);
    return groups;
}
