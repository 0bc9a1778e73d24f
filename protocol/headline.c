#include "protocol/headline.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/field.h"
#include "base/text.h"

static long long count_in_state(const json_t *gpus, const char *state)
{
    long long count = 0;
    for (size_t i = 0; i < json_array_size(gpus); i++)
        count += field_is(json_array_get(gpus, i), "state", state);
    return count;
}

static void print_cards(FILE *out, const json_t *gpus)
{
    if (!json_array_size(gpus)) {
        fputs("no GPU yet", out);
        return;
    }
    const char *noun = field_flag(json_array_get(gpus, 0), "is_gpu") ? "GPU" : "CPU device";
    fprintf(out, "%lld of %s working", count_in_state(gpus, "running"),
            text_count((long long)json_array_size(gpus), noun).chars);
    static const char *const others[] = {"starting", "idle", "resting", "paused", NULL};
    for (const char *const *state = others; *state; state++)
        if (count_in_state(gpus, *state))
            fprintf(out, ", %lld %s", count_in_state(gpus, *state), *state);
}

static void print_verdict(FILE *out, const json_t *status)
{
    const json_t *gpus = json_object_get(status, "gpus");
    const json_t *primenet = json_object_get(status, "primenet");
    const json_t *first_notice = json_array_get(json_object_get(status, "notices"), 0);
    const long long failed = count_in_state(gpus, "failed");
    const bool has_slack = count_in_state(gpus, "idle") || count_in_state(gpus, "starting");

    if (text_starts_with(field_text(first_notice, "key"), "prime-"))
        fputs(", PRIME FOUND", out);
    if (failed)
        fprintf(out, ", %lld %s attention", failed, failed == 1 ? "needs" : "need");
    else if (!field_flag(status, "healthy"))
        fputs(", needs attention", out);
    else if (json_is_null(json_object_get(primenet, "contact_seconds")))
        fputs(", PrimeNet not reached yet", out);
    else if (count_in_state(gpus, "running") && !has_slack)
        fputs(", all is well", out);
}

char *headline_of(const json_t *status)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        abort();
    print_cards(out, json_object_get(status, "gpus"));
    print_verdict(out, status);
    if (field_flag(status, "restarting"))
        fputs(", restarting", out);
    else if (field_is(status, "stopping", "now"))
        fputs(", stopping", out);
    else if (field_is(status, "stopping", "after_job"))
        fputs(", stopping after jobs", out);
    else if (field_flag(status, "has_left"))
        fputs(", has left", out);
    else if (field_flag(status, "leaving"))
        fputs(", leaving", out);
    else if (json_is_number(json_object_get(status, "budget_seconds")))
        fprintf(out, ", %s left", text_duration(field_real(status, "budget_seconds")).chars);
    else if (json_is_number(json_object_get(status, "budget_jobs")))
        fprintf(out, ", %s left", text_count(field_integer(status, "budget_jobs"), "job").chars);
    fclose(out);
    return text;
}
