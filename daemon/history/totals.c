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

/* The table `totals` has each whole day, which leaves only the two ends of the span to add up. It
 * knows nothing of numbers, exponents or trays. */
static char *filed_rows(const struct query *query, const char *condition)
{
    if (query->jobs.last || query->exponents.last || query->unsent)
        return memory_printf(AS_TOTAL " FROM jobs WHERE %s", condition);
    const char *rest = "(:card = '' OR card = :card) AND (:kind IS NULL OR kind = :kind)";
    return memory_printf(
        "SELECT * FROM totals WHERE day >= :first_day AND day < :end_day AND jobs > 0 AND %s"
        " UNION ALL " AS_TOTAL " FROM jobs INDEXED BY by_time"
        "  WHERE finished BETWEEN :since AND min(:first_day * 86400 - 1, :until) AND %s"
        " UNION ALL " AS_TOTAL " FROM jobs INDEXED BY by_time"
        "  WHERE finished BETWEEN :end_day * 86400 AND :until AND %s",
        rest, rest, rest);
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
