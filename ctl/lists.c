/* owlctl queue and owlctl results, whose replies come in pages. */
#include <math.h>
#include <time.h>

#include "ctl/commands.h"
#include "ctl/print.h"

struct listing {
    const char *key;
    void (*print)(const json_t *item, size_t index);
    bool json;
    size_t count;
};

/* With --json the pages are printed as one reply, an item at a time, so none is held for long. */
static void print_item(void *data, json_t *item)
{
    struct listing *listing = data;
    if (listing->json) {
        if (listing->count)
            putchar(',');
        else
            printf("{\"%s\":[", listing->key);
        json_dumpf(item, stdout, JSON_COMPACT | JSON_REAL_PRECISION(12));
    } else {
        listing->print(item, listing->count);
    }
    listing->count++;
}

static int list(struct invocation *call, json_t *request, struct listing *listing,
                struct error *err)
{
    listing->json = call->json;
    int rc = client_list(&call->client, request, listing->key, print_item, listing, err);
    if (call->json && listing->count)
        printf("],\"ok\":%s}\n", rc == 0 ? "true" : "false");
    else if (call->json && rc == 0)
        printf("{\"%s\":[],\"ok\":true}\n", listing->key);
    return rc;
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
    json_object_set_new(request, "unsent", json_boolean(ctl_flag(call, "unsent")));
    return list(call, request, &(struct listing){"results", print_result}, err);
}
