#include "daemon/history/past.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "daemon/history/rows.h"

struct past {
    struct errand errand;
    const struct queue *queue;
    void (*found)(void *data, const struct past *past);
    void *data;

    struct past_number {
        uint64_t exponent;
        struct job_list jobs;
    } * numbers; /* in ascending order */
    size_t count;
};

static void read_number(struct database *database, sqlite3_stmt *statement,
                        struct past_number *number)
{
    struct error ignored;
    sqlite3_reset(statement);
    sqlite3_bind_int64(statement, 1, (sqlite3_int64)number->exponent);
    while (database_step(database, statement, &ignored) > 0) {
        json_t *row = database_row(statement);
        struct job *job = row_to_job(row, &ignored);
        if (job)
            TAILQ_INSERT_TAIL(&number->jobs, job, link);
        json_decref(row);
    }
}

static void look_up(struct errand *errand, struct database *database)
{
    struct past *past = (struct past *)errand;
    struct error ignored;
    sqlite3_stmt *statement =
        database_prepare(database, "SELECT * FROM jobs WHERE exponent = :exponent", NULL, &ignored);
    for (size_t i = 0; i < past->count && statement; i++)
        read_number(database, statement, &past->numbers[i]);
    sqlite3_finalize(statement);
}

static void on_looked_up(struct errand *errand)
{
    struct past *past = (struct past *)errand;
    past->found(past->data, past);
    for (size_t i = 0; i < past->count; i++) {
        for (struct job *job; (job = TAILQ_FIRST(&past->numbers[i].jobs));) {
            TAILQ_REMOVE(&past->numbers[i].jobs, job, link);
            job_free(job);
        }
    }
    free(past->numbers);
    free(past);
}

void past_find(struct history *history, const uint64_t *exponents, size_t count,
               void (*found)(void *data, const struct past *past), void *data)
{
    struct id_list distinct = {0};
    for (size_t i = 0; i < count; i++)
        id_list_add(&distinct, exponents[i]);
    id_list_sort(&distinct);

    struct past *past = memory_new(1, sizeof *past);
    *past = (struct past){{look_up, on_looked_up}, history->queue, found, data};
    past->count = distinct.count;
    past->numbers = memory_new(past->count + 1, sizeof *past->numbers);
    for (size_t i = 0; i < past->count; i++) {
        past->numbers[i].exponent = distinct.ids[i];
        TAILQ_INIT(&past->numbers[i].jobs);
    }
    free(distinct.ids);
    history_run(history, &past->errand);
}

/* The rest follow by `link`. */
static const struct job *first_filed(const struct past *past, uint64_t exponent)
{
    const struct past_number *number =
        bsearch(&exponent, past->numbers, past->count, sizeof *number, id_compare);
    return number ? TAILQ_FIRST(&number->jobs) : NULL;
}

static bool has_unsent_factor(const struct job *job, const struct workline *line, bool tf_continue)
{
    size_t first_unsent = job->is_local ? 0 : job->accepted;
    for (size_t i = first_unsent; i < json_array_size(job->results); i++)
        if (coverage_result_ends(json_array_get(job->results, i), line, tf_continue))
            return true;
    return false;
}

uint64_t past_unsent_factor(const struct past *past, const struct workline *line)
{
    bool tf_continue = past->queue->config->tf_continue;
    const struct job *job = queue_all_of_number(past->queue, line->exponent);
    for (; job; job = TAILQ_NEXT(job, number_link))
        if (has_unsent_factor(job, line, tf_continue))
            return job->id;
    for (job = first_filed(past, line->exponent); job; job = TAILQ_NEXT(job, link))
        if (has_unsent_factor(job, line, tf_continue))
            return job->id;
    return 0;
}

struct cover past_subtract(const struct past *past, struct remainder *left)
{
    struct cover cover = queue_subtract(past->queue, left);
    const struct job *job = first_filed(past, left->line.exponent);
    for (; job; job = TAILQ_NEXT(job, link))
        cover_by_results(job, left, &cover);
    return cover;
}
