/* owlctl queue and owlctl results, whose replies come in pages. */
#include <math.h>
#include <time.h>

#include "ctl/commands.h"
#include "ctl/print.h"

struct listing {
    const char *key;
    void (*print)(const json_t *item, size_t index);
    size_t count;
};

/* With --json the pages are printed as one reply, an item at a time, so none is held for long. */
static void print_page(const struct invocation *call, struct listing *listing, const json_t *reply)
{
    const json_t *items = json_object_get(reply, listing->key);
    for (size_t i = 0; i < json_array_size(items); i++, listing->count++) {
        if (call->json) {
            fputs(listing->count ? "," : "", stdout);
            json_dumpf(json_array_get(items, i), stdout, JSON_COMPACT | JSON_REAL_PRECISION(12));
        } else {
            listing->print(json_array_get(items, i), listing->count);
        }
    }
}

static int list(struct invocation *call, json_t *request, struct listing *listing,
                struct error *err)
{
    json_t *reply = client_call(&call->client, json_incref(request), err);
    bool has_begun = reply != NULL, has_ended = false;
    if (has_begun && call->json)
        printf("{\"%s\":[", listing->key);
    while (reply) {
        print_page(call, listing, reply);
        json_t *next = json_object_get(reply, "next");
        has_ended = !next || json_is_null(next);
        json_object_set(request, "from", next);
        json_decref(reply);
        reply = has_ended ? NULL : client_call(&call->client, json_incref(request), err);
    }
    json_decref(request);
    if (has_begun && call->json)
        printf("],\"ok\":%s}\n", has_ended ? "true" : "false");
    return has_ended ? EXIT_DONE : -1;
}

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

static void print_job(const json_t *job, size_t index)
{
#define ROW "%-7s %-8s %-3s  %-21s %6s %8s  %s\n"
    if (index == 0)
        printf(ROW, "JOB", "STATE", "GPU", "WORK", "DONE", "ETA", "FINISH");
    bool has_gpu = json_is_integer(json_object_get(job, "gpu"));
    printf(ROW, text_printf("%lld", field_integer(job, "job")).chars, field_text(job, "state"),
           has_gpu ? text_printf("%lld", field_integer(job, "gpu")).chars : "-",
           field_text(job, "work"), job_done(job).chars, job_eta(job).chars,
           finish_time(job).chars);
    if (*field_text(job, "reason"))
        print_wrapped("        ", 8, field_text(job, "reason"));
}

int ctl_queue(struct invocation *call, struct error *err)
{
    struct listing listing = {"jobs", print_job};
    int status = list(call, ctl_request(call), &listing, err);
    if (status == EXIT_DONE && !listing.count && !call->json)
        fputs("The queue is empty. To test a number: owlctl add EXPONENT\n", stderr);
    return status;
}

static void print_result(const json_t *result, size_t index)
{
    (void)index;
    json_dumpf(result, stdout, JSON_COMPACT);
    putchar('\n');
}

int ctl_results(struct invocation *call, struct error *err)
{
    json_t *request = ctl_request(call);
    json_object_set_new(request, "unsent", json_boolean(call->flag));
    return list(call, request, &(struct listing){"results", print_result}, err);
}
