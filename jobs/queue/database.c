#include "queue/database.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/home.h"
#include "spec/paths.h"

#define QUEUE_FORMAT 1
#define PATIENCE_MILLISECONDS 60000

/* docs/queue.md explains the states. Times are in seconds since 1970. */
static const char schema[] =
    "CREATE TABLE sweeps (id INTEGER PRIMARY KEY, name TEXT, plan TEXT);"
    "CREATE TABLE jobs (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, file TEXT, output TEXT,"
    " ticket TEXT, state TEXT DEFAULT 'queued', cancelling INTEGER DEFAULT 0,"
    " priority INTEGER, retries INTEGER, failures INTEGER DEFAULT 0, attempts INTEGER DEFAULT 0,"
    " not_before INTEGER DEFAULT 0, makes_files INTEGER, sweep INTEGER REFERENCES sweeps,"
    " threads INTEGER, memory INTEGER, gpus INTEGER, takes_any_gpu INTEGER,"
    " host TEXT, cores_held INTEGER, gpus_held INTEGER,"
    " slurm_options TEXT, slurm_array INTEGER, slurm_job INTEGER,"
    " submitted INTEGER, started INTEGER, finished INTEGER,"
    " exit_status INTEGER, expect_met INTEGER, error TEXT);"
    "CREATE INDEX jobs_by_state ON jobs (state);"
    "CREATE INDEX jobs_by_name ON jobs (name);"
    "CREATE TABLE texts (job INTEGER PRIMARY KEY REFERENCES jobs, ini TEXT);"
    "CREATE TABLE waits (job INTEGER REFERENCES jobs, earlier INTEGER REFERENCES jobs,"
    " needs_success INTEGER, PRIMARY KEY (job, earlier));"
    "CREATE INDEX waits_by_earlier ON waits (earlier);"
    "PRAGMA user_version = 1;";

static bool fail_database(const struct queue *queue, struct error *error)
{
    const int code = sqlite3_errcode(queue->database);
    const char *remedy = code == SQLITE_FULL || code == SQLITE_IOERR ? "; make room on its disk"
                         : code == SQLITE_CORRUPT || code == SQLITE_NOTADB
                             ? "; restore it, or move it away to begin an empty queue"
                             : "";
    return fail_run(error, "%s/queue.db: %s%s", queue->home, sqlite3_errmsg(queue->database),
                    remedy);
}

static json_t *read_row(sqlite3_stmt *statement)
{
    json_t *row = json_object();
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        const int type = sqlite3_column_type(statement, i);
        json_object_set_new(
            row, sqlite3_column_name(statement, i),
            type == SQLITE_NULL ? json_null()
            : type == SQLITE_INTEGER
                ? json_integer(sqlite3_column_int64(statement, i))
                : json_string_nocheck((const char *)sqlite3_column_text(statement, i)));
    }
    return row;
}

static json_t *run_statement(struct queue *queue, const char *sql, const char *types,
                             va_list parameters, struct error *error)
{
    sqlite3_stmt *statement = NULL;
    int status = sqlite3_prepare_v2(queue->database, sql, -1, &statement, NULL);
    for (int i = 0; status == SQLITE_OK && types[i]; i++)
        status = types[i] == 'i' ? sqlite3_bind_int64(statement, i + 1, va_arg(parameters, int64_t))
                                 : sqlite3_bind_text(statement, i + 1, va_arg(parameters, char *),
                                                     -1, SQLITE_STATIC);
    json_t *rows = json_array();
    while ((status == SQLITE_OK || status == SQLITE_ROW) &&
           (status = sqlite3_step(statement)) == SQLITE_ROW)
        json_array_append_new(rows, read_row(statement));
    if (status != SQLITE_DONE) {
        fail_database(queue, error);
        json_decref(rows);
        rows = NULL;
    }
    sqlite3_finalize(statement);
    return rows;
}

json_t *queue_select(struct queue *queue, struct error *error, const char *sql, const char *types,
                     ...)
{
    va_list parameters;
    va_start(parameters, types);
    json_t *rows = run_statement(queue, sql, types, parameters, error);
    va_end(parameters);
    return rows;
}

bool queue_change(struct queue *queue, struct error *error, const char *sql, const char *types, ...)
{
    va_list parameters;
    va_start(parameters, types);
    json_t *rows = run_statement(queue, sql, types, parameters, error);
    va_end(parameters);
    const bool ok = rows != NULL;
    json_decref(rows);
    return ok;
}

uint64_t queue_last_id(const struct queue *queue)
{
    return (uint64_t)sqlite3_last_insert_rowid(queue->database);
}

static bool run_script(struct queue *queue, const char *sql, struct error *error)
{
    return sqlite3_exec(queue->database, sql, NULL, NULL, NULL) == SQLITE_OK ||
           fail_database(queue, error);
}

bool queue_begin(struct queue *queue, struct error *error)
{
    return run_script(queue, "BEGIN IMMEDIATE", error);
}

bool queue_end(struct queue *queue, bool ok, struct error *error)
{
    if (ok && run_script(queue, "COMMIT", error))
        return true;
    sqlite3_exec(queue->database, "ROLLBACK", NULL, NULL, NULL);
    return false;
}

static bool read_format(struct queue *queue, uint64_t *format, struct error *error)
{
    json_t *rows = queue_select(queue, error, "PRAGMA user_version", "");
    *format = count_of(json_array_get(rows, 0), "user_version");
    const bool ok = rows != NULL;
    json_decref(rows);
    return ok &&
           (*format <= QUEUE_FORMAT ||
            fail_input(error, "%s/queue.db has format %" PRIu64 ", which takes a newer tracemill",
                       queue->home, *format));
}

static bool create_tables(struct queue *queue, struct error *error)
{
    uint64_t format = 0;
    if (!read_format(queue, &format, error))
        return false;
    return format > 0 || (queue_begin(queue, error) &&
                          queue_end(queue,
                                    read_format(queue, &format, error) &&
                                        (format > 0 || run_script(queue, schema, error)),
                                    error));
}

/* Not in WAL mode, which fails between machines that share a home. Keeping the journal saves a sync
 * of the folder in each transaction, and its room on a full disk. */
bool queue_open(struct queue *queue, struct error *error)
{
    char *home = home_folder(HOME_STATE, error);
    queue->home = home && make_folders(home, error) ? path_absolute(home, error) : NULL;
    free(home);
    char *path = queue->home ? path_join(queue->home, "queue.db", error) : NULL;
    if (path && !path_exists(path)) /* jobs may hold keys */
        close(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    bool ok =
        path && (sqlite3_open(path, &queue->database) == SQLITE_OK || fail_database(queue, error));
    free(path);
    if (ok)
        sqlite3_busy_timeout(queue->database, PATIENCE_MILLISECONDS);
    return ok &&
           run_script(queue,
                      "PRAGMA journal_mode = PERSIST; PRAGMA synchronous = FULL; "
                      "PRAGMA cache_size = -512; PRAGMA temp_store = MEMORY",
                      error) &&
           create_tables(queue, error);
}

void queue_close(struct queue *queue)
{
    sqlite3_close(queue->database);
    warnings_free(&queue->warnings);
    free(queue->home);
    *queue = (struct queue){0};
}

char *queue_job_path(const struct queue *queue, uint64_t id, const char *name, struct error *error)
{
    return text_format(error, "%s/jobs/%" PRIu64 "/%s", queue->home, id, name);
}

static int open_in_home(const struct queue *queue, const char *name)
{
    struct error ignored;
    char *path = path_join(queue->home, name, &ignored);
    int descriptor = path ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666) : -1;
    free(path);
    return descriptor;
}

int queue_lock(const struct queue *queue, uint64_t id, struct error *error)
{
    struct flock byte = {
        .l_type = id == WORKERS_LOCK ? F_RDLCK : F_WRLCK, .l_start = (off_t)id, .l_len = 1};
    int descriptor = open_in_home(queue, "locks");
    if (descriptor >= 0 && fcntl(descriptor, F_OFD_SETLK, &byte) == 0)
        return descriptor;
    error_set_errno(error, ERROR_FAILED, "%s/locks: cannot lock it", queue->home);
    if (descriptor >= 0)
        close(descriptor);
    return -1;
}

/* In doubt it is, so that no job is taken from a process that still has it. */
bool queue_is_locked(const struct queue *queue, uint64_t id)
{
    struct flock byte = {.l_type = F_WRLCK, .l_start = (off_t)id, .l_len = 1};
    int descriptor = open_in_home(queue, "locks");
    if (descriptor < 0)
        return true;
    const bool is_free = fcntl(descriptor, F_OFD_GETLK, &byte) == 0 && byte.l_type == F_UNLCK;
    close(descriptor);
    return !is_free;
}

void queue_wake(const struct queue *queue)
{
    int descriptor = open_in_home(queue, WAKE_NAME);
    if (descriptor >= 0)
        close(descriptor);
}
