/* owlctl queue, whose reply comes in pages. */
#include <math.h>
#include <time.h>

#include "ctl/commands.h"
#include "ctl/print.h"

static struct text finish_time(const json_t *job)
{
    struct text text = text_printf("-");
    double seconds = field_real(job, "eta_seconds");
    time_t end = time(NULL) + (time_t)fmin(seconds, 1e11);
    struct tm local;
    if (seconds > 0 && localtime_r(&end, &local))
        strftime(text.chars, sizeof text.chars, "%Y-%m-%d %H:%M", &local);
    return text;
}

/* The card that runs it or is likely to, with a mark if it is pinned there. */
static struct text card_of(const json_t *job)
{
    if (json_is_integer(json_object_get(job, "pinned_gpu")))
        return text_printf("%lld*", field_integer(job, "pinned_gpu"));
    if (json_is_integer(json_object_get(job, "likely_gpu")))
        return text_printf("%lld", field_integer(job, "likely_gpu"));
    return text_printf("-");
}

static const char *assignment_of(const json_t *job)
{
    if (field_flag(job, "local"))
        return "local";
    return field_flag(job, "assigned") ? "yes" : "no";
}

static void print_job(const json_t *job, size_t index)
{
#define ROW "%-7s %-7s %-3s %-21s %-5s %6s %8s %s\n"
    if (index == 0)
        printf(ROW, "JOB", "STATE", "GPU", "WORK", "AID", "DONE", "ETA", "FINISH");
    printf(ROW, text_printf("%lld", field_integer(job, "job")).chars, field_text(job, "state"),
           card_of(job).chars, job_work(job, 21).chars, assignment_of(job), job_done(job).chars,
           job_eta(job).chars, finish_time(job).chars);
    if (*field_text(job, "reason"))
        print_wrapped("        ", 8, field_text(job, "reason"));
}

struct listing {
    bool json;
    size_t count;
    bool has_guess, has_pin;
};

/* With --json the pages are printed as one reply, a job at a time, so none is held for long. */
static void list_job(void *data, json_t *job)
{
    struct listing *listing = data;
    if (listing->json) {
        fputs(listing->count ? "," : "{\"jobs\":[", stdout);
        json_dumpf(job, stdout, JSON_COMPACT | JSON_REAL_PRECISION(12));
    } else {
        print_job(job, listing->count);
    }
    listing->count++;
    listing->has_guess |= field_flag(job, "eta_is_guess");
    listing->has_pin |= json_is_integer(json_object_get(job, "pinned_gpu"));
}

int ctl_queue(struct invocation *call, struct error *err)
{
    struct listing listing = {call->json};
    int rc = client_list(&call->client, ctl_request(call), "jobs", list_job, &listing, err);
    if (call->json && listing.count)
        printf("],\"ok\":%s}\n", rc == 0 ? "true" : "false");
    else if (call->json && rc == 0)
        puts("{\"jobs\":[],\"ok\":true}");
    else if (rc == 0 && !listing.count)
        fputs("The queue is empty. To test a number: owlctl add EXPONENT\n", stderr);
    fflush(stdout);
    if (listing.has_pin && !call->json)
        fputs("* is pinned to that GPU.\n", stderr);
    if (listing.has_guess && !call->json)
        fputs("~ is a guess, until the GPU's speed at such work has been measured.\n", stderr);
    return rc;
}
