/* owlctl history and owlctl show. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "ctl/commands.h"
#include "ctl/compare.h"
#include "ctl/print.h"

static bool has_number(const json_t *entry, const char *key)
{
    return json_is_number(json_object_get(entry, key));
}

static struct text integer_of(const json_t *entry, const char *key)
{
    return has_number(entry, key) ? text_printf("%lld", field_integer(entry, key))
                                  : text_printf("-");
}

static struct text date_of(const json_t *job)
{
    struct text text = text_printf("-");
    time_t finished = (time_t)field_integer(job, "finished");
    struct tm utc;
    if (finished > 0 && gmtime_r(&finished, &utc))
        strftime(text.chars, sizeof text.chars, "%Y-%m-%d %H:%M", &utc);
    return text;
}

static struct text time_of(const json_t *entry)
{
    double seconds = field_real(entry, "seconds");
    return seconds > 0 ? text_duration(seconds) : text_printf("-");
}

static struct text energy_of(const json_t *entry)
{
    double watt_hours = field_real(entry, "joules") / 3600;
    if (watt_hours <= 0)
        return text_printf("-");
    if (watt_hours < 0.1)
        return text_printf("%.1f mWh", watt_hours * 1000);
    if (watt_hours < 1000)
        return text_printf("%.1f Wh", watt_hours);
    return text_printf("%.1f kWh", watt_hours / 1000);
}

static struct text credit_of(const json_t *entry)
{
    double credit = field_real(entry, "credit");
    if (credit <= 0)
        return text_printf("-");
    return text_printf("%.*f", credit < 1 ? 4 : 1, credit);
}

static void print_jobs(const json_t *jobs)
{
#define JOB_ROW "%-6s %-16s %-3s %-20s %-14s %7s %s\n"
    printf(JOB_ROW, "JOB", "FINISHED (UTC)", "GPU", "WORK", "OUTCOME", "TIME", "STATE");
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        printf(JOB_ROW, integer_of(job, "job").chars, date_of(job).chars,
               integer_of(job, "last_gpu").chars, job_work(job, 20).chars,
               field_text(job, "outcome"), time_of(job).chars, field_text(job, "state"));
    }
    putchar('\n');
}

#define TOTAL_ROW "%-14s %8s %11s %9s %11s %12s %7s\n"

static void print_total(const char *name, const json_t *total)
{
    printf(TOTAL_ROW, name, integer_of(total, "jobs").chars, integer_of(total, "discoveries").chars,
           time_of(total).chars, energy_of(total).chars, credit_of(total).chars,
           integer_of(total, "errors").chars);
}

static struct text group_name(const json_t *group)
{
    if (has_number(group, "gpu"))
        return text_printf("GPU %lld", field_integer(group, "gpu"));
    return text_printf("%s", field_is(group, "group", "") ? "unknown" : field_text(group, "group"));
}

static void print_history(const json_t *reply)
{
    const json_t *jobs = json_object_get(reply, "jobs"), *groups = json_object_get(reply, "groups");
    if (!json_array_size(groups)) {
        fputs("There is no such finished job.\n", stderr);
        return;
    }
    if (json_array_size(jobs))
        print_jobs(jobs);
    printf(TOTAL_ROW, "", "JOBS", "DISCOVERIES", "TIME", "ENERGY", "GHZ-DAYS", "ERRORS");
    for (size_t i = 0; i < json_array_size(groups); i++)
        print_total(group_name(json_array_get(groups, i)).chars, json_array_get(groups, i));
    print_total("total", json_object_get(reply, "totals"));
}

int ctl_history(struct invocation *call, struct error *err)
{
    json_t *request = ctl_filtered_request(call);
    ctl_pass_argument(request, call, "by");
    const char *last = ctl_argument(call, "last");
    if (last)
        json_object_set_new(request, "last",
                            json_integer((json_int_t)options_number("last", last, 0, 10000, true)));
    return ctl_ask(call, request, print_history, err);
}

/* Nothing is printed for what is not known. */
static void print_fact(const char *name, const char *text)
{
    if (*text && strcmp(text, "-") != 0)
        print_wrapped(text_printf("  %-12s", name).chars, 14, text);
}

static void print_facts(const json_t *job)
{
    print_fact("Line", field_text(job, "line"));
    print_fact("Assigned", field_flag(job, "assigned") ? "yes" : "no");
    print_fact("Part of job", integer_of(job, "origin").chars);
    print_fact("Reason", field_text(job, "reason"));
    print_fact("Detail", field_text(job, "detail"));
    print_fact("Done", job_done(job).chars);
    print_fact("ETA", job_eta(job).chars);
    print_fact("Pinned to", integer_of(job, "pinned_gpu").chars);
    print_fact("Outcome", field_text(job, "outcome"));
    if (has_number(job, "finished"))
        print_fact("Finished", text_printf("%s UTC", date_of(job).chars).chars);
    if (has_number(job, "last_gpu"))
        print_fact("GPU", integer_of(job, "last_gpu").chars);
    else
        print_fact("GPU", field_text(job, "card"));
    print_fact("Time", time_of(job).chars);
    print_fact("Energy", energy_of(job).chars);
    print_fact("Errors", integer_of(job, "errors").chars);
    print_fact("GHz-days", credit_of(job).chars);
}

static void print_shown_job(const json_t *job)
{
    printf("Job %lld, %s: %s\n", field_integer(job, "job"), field_text(job, "work"),
           field_text(job, "state"));
    print_facts(job);
    const json_t *results = json_object_get(job, "results");
    for (size_t i = 0; i < json_array_size(results); i++) {
        printf("  %-12s", "Result");
        json_dumpf(json_array_get(results, i), stdout, JSON_COMPACT);
        putchar('\n');
    }
    const json_t *residues = json_object_get(job, "residues");
    for (size_t i = 0; i < json_array_size(residues); i++) {
        const json_t *residue = json_array_get(residues, i);
        printf("  %-12s%s at %lld\n", i ? "" : "Residues", field_text(residue, "res64"),
               field_integer(residue, "iteration"));
    }
}

static void print_shown(const json_t *reply)
{
    const json_t *jobs = json_object_get(reply, "jobs");
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        if (i)
            putchar('\n');
        print_shown_job(json_array_get(jobs, i));
    }
}

int ctl_show(struct invocation *call, struct error *err)
{
    json_t *request = ctl_request(call);
    json_object_set_new(request, "job", control_text(call->operands[0]));
    const char *log = ctl_argument(call, "compare");
    if (!log)
        return ctl_ask(call, request, print_shown, err);
    json_t *reply = client_call(&call->client, request, err);
    if (!reply)
        return -1;
    int status = compare_with_log(json_object_get(reply, "jobs"), log, call->json, err);
    json_decref(reply);
    return status;
}
