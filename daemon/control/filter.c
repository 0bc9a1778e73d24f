#include "daemon/control/filter.h"

#include <stdio.h>
#include <strings.h>
#include <sys/param.h>

#include "base/field.h"
#include "daemon/config/setting.h"
#include "daemon/control/selection.h"

static int read_job(const json_t *value, struct query *query, struct error *err)
{
    struct job_name name;
    if (!value)
        return 0;
    if (job_name_parse(value, &name, err) < 0)
        return -1;
    query->jobs = job_name_query(&name).jobs;
    query->exponents = job_name_query(&name).exponents;
    return 0;
}

static int read_kind(const json_t *value, struct query *query, struct error *err)
{
    if (!value)
        return 0;
    const char *name = json_is_string(value) ? json_string_value(value) : "";
    struct text names = {""};
    for (size_t type = 0; type < WORK_TYPES; type++) {
        const struct kind *kind = kind_of((enum work_type)type);
        if (strcasecmp(name, kind->short_name) == 0 || strcasecmp(name, kind->name) == 0)
            query->kind = kind->short_name;
        names = text_printf("%s%s%s", names.chars, type ? ", " : "", kind->short_name);
    }
    if (query->kind)
        return 0;
    return error_set(err, ERROR_INPUT, "unknown kind \"%.64s\"; expected one of %s", name,
                     names.chars);
}

/* A day or a month in UTC, as the span of its seconds. */
static bool read_date(const char *text, struct span *span)
{
    struct tm first = {.tm_mday = 1};
    const char *rest = strptime(text, "%Y-%m", &first);
    bool has_day = rest && *rest;
    if (has_day)
        rest = strptime(rest, "-%d", &first);
    if (!rest || *rest || first.tm_year < 70)
        return false;
    struct tm next = first;
    if (has_day)
        next.tm_mday++;
    else
        next.tm_mon++;
    int day = first.tm_mday;
    *span = (struct span){(uint64_t)timegm(&first), (uint64_t)timegm(&next) - 1};
    return first.tm_mday == day; /* which 02-30 is not */
}

static int read_time(const json_t *value, struct span *span, struct error *err)
{
    static const struct setting limits = {.high = 1e10};
    const char *text = json_is_string(value) ? json_string_value(value) : "";
    double ago = 0;
    if (!value || read_date(text, span))
        return 0;
    if (json_integer_value(value) > 0)
        span->first = (uint64_t)json_integer_value(value);
    else if (setting_duration(&limits, text, &ago, err) == 0)
        span->first = (uint64_t)MAX((double)time(NULL) - ago, 1);
    else
        return error_set(err, ERROR_INPUT,
                         "\"%.64s\" is not a date such as 2027-01-31 or 2027-01, or an age such as "
                         "12h or 30d",
                         text);
    span->last = span->first;
    return 0;
}

static int read_times(const json_t *fields, struct query *query, struct error *err)
{
    const json_t *since = json_object_get(fields, "since"),
                 *until = json_object_get(fields, "until");
    struct span start = {0}, end = {.last = QUERY_END_OF_TIME};
    if (read_time(since, &start, err) < 0 || read_time(until, &end, err) < 0)
        return -1;
    if (since || until)
        query->finished = (struct span){start.first, MIN(end.last, QUERY_END_OF_TIME)};
    return 0;
}

/* A card that is no longer here can still be named as the history shows it. */
static int read_card(const struct request *request, const struct cards *cards, struct query *query,
                     struct error *err)
{
    query->card = request_gpu_name(request);
    if (!*query->card.chars)
        return 0;
    const struct gpu *gpu = cards_find(cards, query->card.chars);
    if (!gpu)
        return devices_check_spec(query->card.chars, err);
    query->card = device_stable_id(&gpu->device);
    return 0;
}

bool filter_read(struct request *request, const struct cards *cards, struct query *query)
{
    const json_t *fields = request->fields;
    struct error err;
    if (read_job(json_object_get(fields, "job"), query, &err) < 0 ||
        read_kind(json_object_get(fields, "kind"), query, &err) < 0 ||
        read_times(fields, query, &err) < 0 || read_card(request, cards, query, &err) < 0) {
        request_fail(request, &err);
        return false;
    }
    return request_read_flag(request, "unsent", &query->unsent);
}
