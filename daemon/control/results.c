/* The lines are stored as the JSON that the reply needs, and are never parsed on the way. */
#include "daemon/control/results.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "protocol/control.h"

enum { PAGE_JOBS = 10000 };

#define COLUMNS "job, accepted, repeats, crc, results"
enum { COLUMN_JOB, COLUMN_ACCEPTED, COLUMN_REPEATS, COLUMN_CRC, COLUMN_RESULTS };

struct listing {
    struct errand errand;
    struct request *request;
    struct query query;

    FILE *stream; /* which writes `reply` */
    char *reply;
    size_t size, line_count;
    uint64_t next;
    int rc;
    struct error err;
};

/* A job that repeats results only to bring their proof lists just those that are unsent. */
static void put_row(struct listing *listing, sqlite3_stmt *row)
{
    struct error err;
    const char *line = (const char *)sqlite3_column_text(row, COLUMN_RESULTS);
    if (row_check((uint64_t)sqlite3_column_int64(row, COLUMN_JOB), line,
                  (uint64_t)sqlite3_column_int64(row, COLUMN_CRC), &err) < 0) {
        json_array_append_new(listing->query.unreadable, control_text(err.text));
        return;
    }
    int skipped = 0;
    if (listing->query.unsent || sqlite3_column_int(row, COLUMN_REPEATS))
        skipped = sqlite3_column_int(row, COLUMN_ACCEPTED);
    for (const char *end; (end = strchr(line, '\n')); line = end + 1) {
        if (skipped-- > 0)
            continue;
        if (listing->line_count++)
            fputs(CONTROL_RESULT_SEPARATOR, listing->stream);
        fwrite(line, 1, (size_t)(end - line), listing->stream);
    }
}

static int put_rows(struct listing *listing, struct database *database, struct error *err)
{
    sqlite3_stmt *statement = query_select(database, &listing->query, COLUMNS, err);
    if (!statement)
        return -1;
    size_t count = 0;
    uint64_t highest = 0;
    int rc;
    for (; (rc = database_step(database, statement, err)) > 0; count++) {
        highest = MAX(highest, (uint64_t)sqlite3_column_int64(statement, COLUMN_JOB));
        put_row(listing, statement);
    }
    sqlite3_finalize(statement);
    listing->next = query_next(&listing->query, count, highest);
    return rc;
}

static void write_reply(struct errand *errand, struct database *database)
{
    struct listing *listing = (struct listing *)errand;
    listing->stream = open_memstream(&listing->reply, &listing->size);
    if (!listing->stream)
        abort(); /* out of memory */
    fputs(CONTROL_RESULTS_BEGIN, listing->stream);
    listing->rc = query_open(database, &listing->query, &listing->err);
    if (listing->rc == 0)
        listing->rc = put_rows(listing, database, &listing->err);
    fputs(CONTROL_RESULTS_END "\"ok\":true", listing->stream);
    if (listing->next)
        fprintf(listing->stream, ",\"next\":%" PRIu64, listing->next);
    if (json_array_size(listing->query.unreadable)) {
        fputs(",\"unreadable\":", listing->stream);
        json_dumpf(listing->query.unreadable, listing->stream, JSON_COMPACT);
    }
    fputs("}\n", listing->stream);
    fclose(listing->stream);
    json_decref(listing->query.unreadable);
}

static void send_reply(struct errand *errand)
{
    struct listing *listing = (struct listing *)errand;
    if (listing->rc < 0) {
        free(listing->reply);
        request_fail(listing->request, &listing->err);
    } else {
        request_reply_encoded(listing->request, listing->reply, listing->size);
    }
    if (listing->query.from && !listing->next)
        malloc_trim(0); /* each thread of the pool has held a page */
    free(listing);
}

static void request_results(struct request *request)
{
    struct query query = {.limit = PAGE_JOBS};
    json_int_t from = 0;
    const struct lookback *lookback = request->context;
    if (!filter_read(request, lookback->cards, &query) || !request_read_from(request, &from))
        return;
    if (!request_read_flag(request, "skip_local", &query.skips_local))
        return;
    query.from = (uint64_t)from;
    struct listing *listing = memory_new(1, sizeof *listing);
    *listing = (struct listing){{write_reply, send_reply}, request, query};
    history_run(lookback->history, &listing->errand);
}

void results_serve(struct server *server, struct lookback *lookback)
{
    server_register(server, "results", " from skip_local" FILTER_KEYS, request_results, lookback);
}
