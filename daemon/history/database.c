#include "daemon/history/database.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/field.h"
#include "base/memory.h"
#include "base/store.h"
#include "protocol/control.h"

enum { SCHEMA_VERSION = 1, BUSY_MS = 5000 };

/* docs/internals/stored-formats.md explains these. */
#define JOB_COLUMNS                                                                                \
    "(job INTEGER PRIMARY KEY, origin INTEGER, tray TEXT NOT NULL, exponent INTEGER NOT NULL,"     \
    " kind TEXT NOT NULL, finished INTEGER NOT NULL, card TEXT NOT NULL, seconds REAL,"            \
    " joules REAL, errors INTEGER, credit REAL, discoveries INTEGER, accepted INTEGER NOT NULL,"   \
    " repeats INTEGER, crc INTEGER NOT NULL, line TEXT NOT NULL, rest TEXT,"                       \
    " results TEXT NOT NULL)"

/* clang-format off */
#define TOTAL_COLUMNS \
    "day INTEGER, card TEXT, kind TEXT, jobs INTEGER, seconds REAL, joules REAL, errors INTEGER," \
    " credit REAL, discoveries INTEGER"

/* What a row of `jobs` adds to those, or with the sign "-" takes away. */
#define SHARE(row, sign) \
    row ".finished / 86400, " row ".card, " row ".kind, " sign "1, " \
    sign "ifnull(" row ".seconds, 0), " sign "ifnull(" row ".joules, 0), " \
    sign "ifnull(" row ".errors, 0), " sign "ifnull(" row ".credit, 0), " \
    sign "ifnull(" row ".discoveries, 0)"

#define OR_ADD_UP \
    " ON CONFLICT DO UPDATE SET jobs = jobs + excluded.jobs," \
    " seconds = seconds + excluded.seconds, joules = joules + excluded.joules," \
    " errors = errors + excluded.errors, credit = credit + excluded.credit," \
    " discoveries = discoveries + excluded.discoveries;"

#define ADD_TO_TOTALS(row, sign) \
    "INSERT INTO totals VALUES (" SHARE(row, sign) ")" OR_ADD_UP \
    "INSERT INTO band_totals VALUES (" row ".exponent >> " BAND_BITS ", " SHARE(row, sign) ")" OR_ADD_UP

static const char schema[] =
    "BEGIN;"
    "CREATE TABLE jobs " JOB_COLUMNS ";"
    "CREATE INDEX by_exponent ON jobs (exponent);"
    "CREATE INDEX by_time ON jobs (finished, job, exponent, card, kind, tray);"
    "CREATE INDEX by_card ON jobs (card);"
    "CREATE INDEX by_kind ON jobs (kind);"
    "CREATE INDEX by_origin ON jobs (origin) WHERE origin IS NOT NULL;"
    "CREATE INDEX unsent ON jobs (job, tray) WHERE tray != 'reported';"
    "CREATE TABLE totals (" TOTAL_COLUMNS ", PRIMARY KEY (day, card, kind)) WITHOUT ROWID;"
    "CREATE TABLE band_totals (band INTEGER, " TOTAL_COLUMNS ","
    " PRIMARY KEY (band, day, card, kind)) WITHOUT ROWID;"
    "CREATE TRIGGER added AFTER INSERT ON jobs BEGIN " ADD_TO_TOTALS("new", "+") " END;"
    "CREATE TRIGGER deleted AFTER DELETE ON jobs BEGIN " ADD_TO_TOTALS("old", "-") " END;"
    "PRAGMA user_version = 1;"
    "COMMIT;";

/* EXTRA also syncs the folder after a commit, so that the journal cannot come back and undo it. */
static const char settings[] =
    "PRAGMA synchronous = EXTRA;"
    "PRAGMA temp_store = MEMORY;"
    "PRAGMA trusted_schema = OFF;"
    "CREATE TEMP TABLE loose " JOB_COLUMNS ";";
/* clang-format on */

static int fail(const struct database *database, struct error *err)
{
    int code = sqlite3_errcode(database->db);
    bool is_damaged = code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
    return error_set(err, is_damaged ? ERROR_DAMAGED : ERROR_SYSTEM, "%s/" DATABASE_FILE ": %s",
                     database->state->path, sqlite3_errmsg(database->db));
}

int database_run(struct database *database, const char *sql, struct error *err)
{
    if (sqlite3_exec(database->db, sql, NULL, NULL, NULL) != SQLITE_OK)
        return fail(database, err);
    return 0;
}

int database_conclude(struct database *database, int rc, struct error *err)
{
    if (rc == 0 && database_run(database, "COMMIT", err) == 0)
        return 0;
    database_run(database, "ROLLBACK", &(struct error){0});
    return -1;
}

void database_bind(sqlite3_stmt *statement, const json_t *values)
{
    sqlite3_reset(statement);
    for (int i = 1; i <= sqlite3_bind_parameter_count(statement); i++) {
        const json_t *value =
            json_object_get(values, sqlite3_bind_parameter_name(statement, i) + 1);
        if (json_is_integer(value))
            sqlite3_bind_int64(statement, i, json_integer_value(value));
        else if (json_is_real(value))
            sqlite3_bind_double(statement, i, json_real_value(value));
        else if (json_is_string(value))
            sqlite3_bind_text(statement, i, json_string_value(value), -1, SQLITE_TRANSIENT);
        else
            sqlite3_bind_null(statement, i);
    }
}

sqlite3_stmt *database_prepare(struct database *database, const char *sql, const json_t *values,
                               struct error *err)
{
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(database->db, sql, -1, &statement, NULL) != SQLITE_OK) {
        fail(database, err);
        return NULL;
    }
    database_bind(statement, values);
    return statement;
}

int database_step(struct database *database, sqlite3_stmt *statement, struct error *err)
{
    int code = sqlite3_step(statement);
    if (code != SQLITE_ROW && code != SQLITE_DONE)
        return fail(database, err);
    return code == SQLITE_ROW;
}

json_t *database_row(sqlite3_stmt *statement)
{
    json_t *row = json_object();
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        const char *name = sqlite3_column_name(statement, i);
        int type = sqlite3_column_type(statement, i);
        if (type == SQLITE_INTEGER)
            json_object_set_new(row, name, json_integer(sqlite3_column_int64(statement, i)));
        else if (type == SQLITE_FLOAT)
            json_object_set_new(row, name, json_real(sqlite3_column_double(statement, i)));
        else if (type == SQLITE_TEXT)
            json_object_set_new(row, name,
                                control_text((const char *)sqlite3_column_text(statement, i)));
    }
    return row;
}

json_t *database_ask(struct database *database, const char *sql, const json_t *values,
                     struct error *err)
{
    sqlite3_stmt *statement = database_prepare(database, sql, values, err);
    if (!statement)
        return NULL;
    json_t *rows = json_array();
    int rc;
    while ((rc = database_step(database, statement, err)) > 0)
        json_array_append_new(rows, database_row(statement));
    sqlite3_finalize(statement);
    if (rc == 0)
        return rows;
    json_decref(rows);
    return NULL;
}

static int prepare_tables(struct database *database, struct error *err)
{
    sqlite3_busy_timeout(database->db, BUSY_MS);
    json_t *rows = database_ask(database, "PRAGMA user_version", NULL, err);
    if (!rows)
        return -1;
    long long version = field_integer(json_array_get(rows, 0), "user_version");
    json_decref(rows);
    if (version > SCHEMA_VERSION)
        return error_set(err, ERROR_NEWER,
                         "%s/" DATABASE_FILE ": its format %lld needs a newer owld",
                         database->state->path, version);
    if (database_run(database, settings, err) < 0)
        return -1;
    if (version != 0)
        return 0;
    return database_run(database, schema, err);
}

/* Keeps the database that it has unless the new one is sound. */
static int switch_to(struct database *database, const char *path, struct error *err)
{
    struct database opened = {database->state};
    int rc = 0;
    if (sqlite3_open_v2(path, &opened.db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL))
        rc = fail(&opened, err);
    if (rc < 0 || prepare_tables(&opened, err) < 0) {
        sqlite3_close(opened.db);
        return -1;
    }
    sqlite3_close(database->db);
    database->db = opened.db;
    return 0;
}

/* SQLite would let anyone read the file, which holds assignment ids. */
static int connect_to_file(struct database *database, bool to_write, struct error *err)
{
    const struct state *state = database->state;
    struct stat status = {0};
    bool is_there = fstatat(state->dir, DATABASE_FILE, &status, 0) == 0;
    if (!is_there && errno != ENOENT)
        return error_sys(err, errno, "open %s/" DATABASE_FILE, state->path);
    if (status.st_size == 0 && !to_write)
        return 0;
    if (!is_there && store_create(state->dir, DATABASE_FILE, NULL, 0, err) < 0)
        return error_context(err, "%s", state->path);

    /* SQLite would take a path that begins with "file:" for a URI. */
    char *path = memory_printf("%s%s/" DATABASE_FILE, *state->path == '/' ? "" : "./", state->path);
    int rc = switch_to(database, path, err);
    free(path);
    database->is_on_disk = rc == 0;
    return rc;
}

int database_connect(struct database *database, bool to_write, struct error *err)
{
    if (database->is_on_disk)
        return 0;
    int rc = connect_to_file(database, to_write, err);
    if (!database->db && switch_to(database, ":memory:", err) < 0)
        abort(); /* out of memory */
    return rc;
}
