/* database.h: the SQLite file of past jobs: its schema, and statements on it.
 * Calls block on the disk, and one thread at a time may make them. */
#pragma once

#include <sqlite3.h>

#include "daemon/jobs/state.h"

#define DATABASE_FILE "history.db"

/* A band is the exponents that differ only in so many low bits. It is text, for use in SQL. */
#define BAND_BITS "16"

struct database {
    const struct state *state;
    sqlite3 *db;
    bool is_on_disk; /* otherwise `db` is an empty stand-in, in memory */
};

/* Opens the file, unless it is open; only `to_write` creates it. Even after a failure there is a
 * database to ask, with the same tables. */
int database_connect(struct database *database, bool to_write, struct error *err);

/* Statements that take no values and give no rows. */
int database_run(struct database *database, const char *sql, struct error *err);

/* Each :name in the statement takes the member of that name in `values`, or else NULL. */
sqlite3_stmt *database_prepare(struct database *database, const char *sql, const json_t *values,
                               struct error *err);
void database_bind(sqlite3_stmt *statement, const json_t *values);

/* Returns 1 for a row, 0 at the end, or -1. */
int database_step(struct database *database, sqlite3_stmt *statement, struct error *err);

/* The current row, by the names of its columns. Those that are NULL are left out. */
json_t *database_row(sqlite3_stmt *statement);

/* All the rows of a statement, as an array of those. */
json_t *database_ask(struct database *database, const char *sql, const json_t *values,
                     struct error *err);

/* Commits the open transaction if `rc` is 0, and otherwise undoes it. Returns the outcome. */
int database_conclude(struct database *database, int rc, struct error *err);
