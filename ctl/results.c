/* owlctl results. The lines are copied from each page as they are, without being parsed. */
#include <stdlib.h>
#include <string.h>

#include "ctl/commands.h"

struct listing {
    bool json;
    size_t count;
    json_t *unreadable;
};

static void print_line(struct listing *listing, const char *line, size_t size)
{
    if (listing->json)
        fputs(listing->count ? "," : CONTROL_RESULTS_BEGIN, stdout);
    fwrite(line, 1, size, stdout);
    if (!listing->json)
        putchar('\n');
    listing->count++;
}

static void print_parsed(struct listing *listing, const json_t *results)
{
    for (size_t i = 0; i < json_array_size(results); i++) {
        char *line = json_dumps(json_array_get(results, i), JSON_COMPACT);
        print_line(listing, line, strlen(line));
        free(line);
    }
}

/* Prints the page's results, and returns the rest of the reply. */
static json_t *print_page(struct listing *listing, char *page, struct error *err)
{
    char *end = strstr(page, CONTROL_RESULTS_END);
    if (!end) { /* a refusal, or the page of a daemon that has not been restarted since an upgrade
                 */
        json_t *reply = client_decode(page, err);
        print_parsed(listing, json_object_get(reply, "results"));
        return reply;
    }
    *end = '\0';
    const char *line = page + strlen(CONTROL_RESULTS_BEGIN);
    while (line < end) {
        const char *separator = strstr(line, CONTROL_RESULT_SEPARATOR);
        print_line(listing, line, (size_t)((separator ? separator : end) - line));
        line = separator ? separator + strlen(CONTROL_RESULT_SEPARATOR) : end;
    }
    char *rest = end + strlen(CONTROL_RESULTS_END) - 1;
    *rest = '{';
    return client_decode(rest, err);
}

static int print_pages(struct client *client, json_t *request, struct listing *listing,
                       struct error *err)
{
    for (;;) {
        char *page = client_call_raw(client, request, err);
        json_t *reply = NULL;
        if (page)
            reply = print_page(listing, page, err);
        free(page);
        if (!reply)
            return -1;
        json_array_extend(listing->unreadable, json_object_get(reply, "unreadable"));
        json_int_t next = field_integer(reply, "next");
        json_decref(reply);
        if (!next || ferror(stdout))
            return 0;
        json_object_set_new(request, "from", json_integer(next));
    }
}

static void end_json(const struct listing *listing, bool is_whole)
{
    printf("%s],", listing->count ? "" : CONTROL_RESULTS_BEGIN);
    if (json_array_size(listing->unreadable)) {
        fputs("\"unreadable\":", stdout);
        json_dumpf(listing->unreadable, stdout, JSON_COMPACT);
        putchar(',');
    }
    printf("\"ok\":%s}\n", is_whole ? "true" : "false");
}

int ctl_results(struct invocation *call, struct error *err)
{
    json_t *request = ctl_filtered_request(call);
    struct listing listing = {call->json, .unreadable = json_array()};
    int rc = print_pages(&call->client, request, &listing, err);
    json_decref(request);

    int status = ctl_tell_unreadable(listing.unreadable);
    if (call->json && (rc == 0 || listing.count))
        end_json(&listing, rc == 0 && status == EXIT_DONE);
    json_decref(listing.unreadable);
    return rc < 0 ? -1 : status;
}
