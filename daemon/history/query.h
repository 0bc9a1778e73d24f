/* query.h: looking for finished jobs, wherever they are. Calls block on the disk.
 *
 * A job in the outbox, or one that has only just left it, is a folder and not yet a row. A query
 * first copies those into the table `loose`, so that one statement can answer for them all. */
#pragma once

#include "daemon/history/rows.h"

/* From `first` to `last`, both included. With a `last` of 0 it is all there is. */
struct span {
    uint64_t first, last;
};

#define QUERY_END_OF_TIME UINT64_C(999999999999)

struct query {
    struct span jobs, exponents, finished;
    struct text card; /* or empty */
    const char *kind; /* or NULL */
    bool unsent;      /* only jobs that have not been reported */
    bool set_aside;   /* only those that are refused or withheld */
    bool skips_local; /* none that were never to be sent */

    /* A page is so many jobs from this number on, or with `newest_first` the last to finish. */
    uint64_t from;
    size_t limit;
    bool newest_first;

    /* Set by query_open. */
    uint64_t loose_end; /* the first folder that it had no room for; otherwise 0 */
    enum { LEAD_BY_NUMBER, LEAD_BY_EXPONENT, LEAD_BY_TIME } lead; /* the order to search in */
    uint64_t first_fit; /* no row of `jobs` with a lower number fits */
    json_t *unreadable; /* a text for each thing that may hold results, but cannot be read */
};

/* Fills `loose`, and may be repeated for the next page. The caller releases query->unreadable. */
int query_open(struct database *database, struct query *query, struct error *err);

/* A statement that gives these columns of the page's jobs, in the order that they were added, or
 * with `newest_first` finished. A result that went ahead of its job comes before that job. */
sqlite3_stmt *query_select(struct database *database, const struct query *query,
                           const char *columns, struct error *err);

/* Where the next page begins, after one of so many jobs with this highest number; 0 at the end. */
uint64_t query_next(const struct query *query, size_t count, uint64_t highest);

/* The page as jobs, in an array that ends with NULL. Those that cannot be read are noted in the
 * query. `next` is as query_next gives it. */
struct job **query_jobs(struct database *database, struct query *query, uint64_t *next,
                        struct error *err);

void query_free_jobs(struct job **jobs);

/* The condition that a row must meet, as SQL, and the values that it names. */
char *query_condition(const struct query *query);
json_t *query_values(const struct query *query);
