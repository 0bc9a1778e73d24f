#include "daemon/history/rows.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/field.h"
#include "base/memory.h"

/* The fields of a job's record that have columns of their own. The others go into `rest`. */
static const char *const own_columns[] = {"origin", "finished", "card",     "seconds", "joules",
                                          "errors", "credit",   "accepted", "line"};

/* What `rest` leaves out, as most jobs have it. */
static json_t *usual_fields(void)
{
    return json_pack("{si sb si si sb}", "gpu", ANY_GPU, "held", false, "proof_power", 0,
                     "imported", 0, "has_proof", false);
}

static uint64_t crc_of(const char *text)
{
    return crc32_z(0, (const Bytef *)text, strlen(text));
}

int row_check(uint64_t id, const char *results, uint64_t crc, struct error *err)
{
    if (results && crc_of(results) == crc)
        return 0;
    return error_set(err, ERROR_DAMAGED,
                     "read job %" PRIu64 " in " DATABASE_FILE ": the checksum does not match", id);
}

/* Each line ends with a newline. The caller frees it. */
static char *join_lines(const json_t *results)
{
    char *text = memory_printf("%s", "");
    for (size_t i = 0; i < json_array_size(results); i++) {
        char *line = json_dumps(json_array_get(results, i), JSON_COMPACT | JSON_ENCODE_ANY);
        char *longer = memory_printf("%s%s\n", text, line);
        free(line);
        free(text);
        text = longer;
    }
    return text;
}

static json_t *split_lines(const char *text)
{
    json_t *results = json_array();
    for (const char *end; (end = strchr(text, '\n')); text = end + 1)
        json_array_append_new(results, json_loadb(text, (size_t)(end - text), 0, NULL));
    return results;
}

static void put_rest(json_t *row, json_t *fields, const struct job *job)
{
    json_t *usual = usual_fields(), *value = NULL;
    const char *key = NULL;
    json_object_foreach (usual, key, value)
        if (json_equal(value, json_object_get(fields, key)))
            json_object_del(fields, key);
    json_decref(usual);
    json_object_del(fields, "results");
    if (job->tray == TRAY_REPORTED) /* they are about sending it */
        json_object_del(fields, "notes");
    if (!json_object_size(fields))
        return;
    char *text = json_dumps(fields, JSON_COMPACT);
    json_object_set_new(row, "rest", json_string(text));
    free(text);
}

static json_t *row_of(const struct job *job)
{
    json_int_t discoveries = 0;
    for (size_t i = 0; i < json_array_size(job->results); i++)
        discoveries += result_is_discovery(json_array_get(job->results, i));

    /* A job that is named for a test may hold only the P-1 before it. */
    const json_t *last = job_last_result(job);
    const struct kind *kind = kind_of_result(last);
    if (!kind)
        kind = kind_of(job->line.type);

    char *results = join_lines(job->results);
    json_t *row = json_pack("{sI ss sI ss ss sI si sI ss}", "job", (json_int_t)job->id, "tray",
                            state_tray_name(job->tray), "exponent", (json_int_t)job->line.exponent,
                            "kind", kind->short_name, "card", "", "discoveries", discoveries,
                            "repeats", field_flag(job->notes, "repeated"), "crc",
                            (json_int_t)crc_of(results), "results", results);
    free(results);

    json_t *fields = job_to_json(job);
    for (size_t i = 0; i < COUNT_OF(own_columns); i++) {
        json_t *value = json_object_get(fields, own_columns[i]);
        if (value)
            json_object_set(row, own_columns[i], value);
        json_object_del(fields, own_columns[i]);
    }
    put_rest(row, fields, job);
    json_decref(fields);
    return row;
}

struct job *row_to_job(const json_t *row, struct error *err)
{
    uint64_t id = (uint64_t)field_integer(row, "job");
    const char *results = field_text(row, "results");
    if (row_check(id, results, (uint64_t)field_integer(row, "crc"), err) < 0)
        return NULL;
    json_t *fields = usual_fields();
    json_object_update_new(fields, json_loads(field_text(row, "rest"), 0, NULL));
    for (size_t i = 0; i < COUNT_OF(own_columns); i++)
        json_object_set(fields, own_columns[i], json_object_get(row, own_columns[i]));
    if (field_is(row, "card", ""))
        json_object_del(fields, "card");
    json_object_set_new(fields, "results", split_lines(results));

    struct job *job = job_from_json(fields, err);
    json_decref(fields);
    if (!job) {
        error_context(err, "read job %" PRIu64 " in " DATABASE_FILE, id);
        return NULL;
    }
    job->id = id;
    job->tray = state_tray_named(field_text(row, "tray"));
    return job;
}

static int apply(struct database *database, sqlite3_stmt *statement, const json_t *values,
                 struct error *err)
{
    database_bind(statement, values);
    return database_step(database, statement, err);
}

static sqlite3_stmt *prepare_for(struct database *database, const char *verb, enum row_table table,
                                 const char *rest, struct error *err)
{
    char *sql = memory_printf("%s %s %s", verb, table == TABLE_JOBS ? "jobs" : "loose", rest);
    sqlite3_stmt *statement = database_prepare(database, sql, NULL, err);
    free(sql);
    return statement;
}

/* A REPLACE would not take the old row out of the totals. */
static int replace_rows(struct database *database, enum row_table table, struct job *const *jobs,
                        size_t count, struct error *err)
{
    sqlite3_stmt *removal = prepare_for(database, "DELETE FROM", table, "WHERE job = :job", err);
    sqlite3_stmt *insertion = prepare_for(
        database, "INSERT INTO", table,
        "VALUES (:job, :origin, :tray, :exponent, :kind, :finished, :card, :seconds, :joules,"
        " :errors, :credit, :discoveries, :accepted, :repeats, :crc, :line, :rest, :results)",
        err);
    int rc = removal && insertion ? 0 : -1;
    for (size_t i = 0; i < count && rc == 0; i++) {
        json_t *row = row_of(jobs[i]);
        rc = apply(database, removal, row, err);
        if (rc == 0)
            rc = apply(database, insertion, row, err);
        json_decref(row);
    }
    sqlite3_finalize(removal);
    sqlite3_finalize(insertion);
    return rc;
}

int rows_store(struct database *database, enum row_table table, struct job *const *jobs,
               size_t count, struct error *err)
{
    if (database_run(database, "BEGIN", err) < 0)
        return -1;
    return database_conclude(database, replace_rows(database, table, jobs, count, err), err);
}

int rows_delete(struct database *database, const struct id_list *ids, struct error *err)
{
    if (database_run(database, "BEGIN", err) < 0)
        return -1;
    int rc = 0;
    for (size_t i = 0; i < ids->count && rc == 0; i++)
        rc = database_run(
            database, text_printf("DELETE FROM jobs WHERE job = %" PRIu64, ids->ids[i]).chars, err);
    return database_conclude(database, rc, err);
}

bool rows_have(struct database *database, uint64_t id)
{
    const struct text sql = text_printf("SELECT 1 FROM jobs WHERE job = %" PRIu64, id);
    json_t *rows = database_ask(database, sql.chars, NULL, &(struct error){0});
    bool has_it = json_array_size(rows) > 0;
    json_decref(rows);
    return has_it;
}
