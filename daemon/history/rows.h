/* rows.h: a finished job as a row of the database, and back. Calls block on the disk. */
#pragma once

#include "daemon/history/database.h"

/* `jobs` is the history proper. `loose` is in memory: see query.h. */
enum row_table { TABLE_JOBS, TABLE_LOOSE };

/* Stores the jobs in one transaction, each in place of any row with its number. */
int rows_store(struct database *database, enum row_table table, struct job *const *jobs,
               size_t count, struct error *err);

int rows_delete(struct database *database, const struct id_list *ids, struct error *err);

/* Whether `jobs` has this one. A failure counts as no. */
bool rows_have(struct database *database, uint64_t id);

/* Checks a row's result lines against its column `crc`. */
int row_check(uint64_t id, const char *results, uint64_t crc, struct error *err);

/* From a row with all its columns, as database_row gives it. */
struct job *row_to_job(const json_t *row, struct error *err);
