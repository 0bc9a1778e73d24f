#include "daemon/control/filter.h"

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

bool filter_read(struct request *request, struct query *query)
{
    struct error err;
    if (read_job(json_object_get(request->fields, "job"), query, &err) == 0)
        return true;
    request_fail(request, &err);
    return false;
}
