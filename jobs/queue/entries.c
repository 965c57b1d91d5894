#include "queue/entries.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "queue/slurm.h"
#include "run/comparison.h"
#include "run/output.h"
#include "run/run.h"

json_t *queue_find(struct queue *queue, uint64_t id, struct error *error)
{
    json_t *rows = queue_select(queue, error, "SELECT * FROM jobs WHERE id = ?", "i", id);
    json_t *row = json_incref(json_array_get(rows, 0));
    if (rows && !row)
        error_set(error, ERROR_INPUT, NULL,
                  "there is no job %" PRIu64 " in %s; `tracemill status` lists them", id,
                  queue->home);
    json_decref(rows);
    return row;
}

bool row_is(const json_t *row, const char *state)
{
    return strcmp(text_of(row, "state"), state) == 0;
}

bool row_is_unfinished(const json_t *row)
{
    return row_is(row, "queued") || row_is(row, "running");
}

bool row_is_for_slurm(const json_t *row)
{
    return json_is_string(json_object_get(row, "slurm_options"));
}

bool queue_lay_out(struct queue *queue, uint64_t id, struct error *error)
{
    char *folder = queue_job_path(queue, id, "", error);
    char *copy = queue_job_path(queue, id, JOB_COPY_NAME, error);
    char *progress = queue_job_path(queue, id, PROGRESS_NAME, error);
    json_t *rows = queue_select(queue, error, "SELECT ini FROM texts WHERE job = ?", "i", id);
    const char *text = text_of(json_array_get(rows, 0), "ini");
    bool ok = folder && copy && progress && rows && make_folders(folder, error);
    if (ok) {
        chmod(folder, 0700);
        unlink(progress);
        unlink(copy);
    }
    /* No sync: the database has the text, and every attempt writes it anew. */
    FILE *file = ok ? fopen(copy, "we") : NULL;
    const bool written = file && fputs(text, file) >= 0;
    ok = ok && ((file && fclose(file) == 0 && written) || fail_to_write(copy, error));
    json_decref(rows);
    free(progress);
    free(copy);
    free(folder);
    return ok;
}

json_t *queue_read_progress(const struct queue *queue, uint64_t id, const char *name)
{
    struct error ignored;
    char *path = queue_job_path(queue, id, name, &ignored);
    json_t *progress = path ? json_load_file(path, 0, NULL) : NULL;
    free(path);
    return progress;
}

static json_t *result_of(const json_t *row)
{
    json_t *result = output_read_result(text_of(row, "output"));
    if (row_is(row, "done") && strcmp(text_of(result, "ticket"), text_of(row, "ticket")) == 0)
        return result;
    json_decref(result);
    return json_pack("{ss}", "status", text_of(row, "state"));
}

json_t *queue_compare(struct queue *queue, uint64_t sweep, struct error *error)
{
    json_t *found = queue_select(queue, error, "SELECT plan FROM sweeps WHERE id = ?", "i", sweep);
    json_t *rows = queue_select(
        queue, error, "SELECT output, ticket, state FROM jobs WHERE sweep = ? ORDER BY id", "i",
        sweep);
    json_t *plan = json_loads(text_of(json_array_get(found, 0), "plan"), 0, NULL);
    json_t *table = found && rows ? comparison_make(plan) : NULL;
    for (size_t i = 0; table && i < json_array_size(rows); i++) {
        json_t *result = result_of(json_array_get(rows, i));
        comparison_fill(table, i, result);
        json_decref(result);
    }
    json_decref(plan);
    json_decref(rows);
    json_decref(found);
    return table;
}

static bool update_comparison(struct queue *queue, const json_t *row, struct error *error)
{
    json_t *table = queue_compare(queue, count_of(row, "sweep"), error);
    struct error cause;
    bool ok = table && (comparison_write(table, &cause) ||
                        warnings_add(&queue->warnings, error, "%s", cause.message));
    json_decref(table);
    return ok;
}

#define WITH_DEPENDANTS                                                                            \
    "WITH RECURSIVE later (id) AS (SELECT ?1 UNION SELECT job FROM waits JOIN later ON "           \
    "earlier = later.id WHERE needs_success) "

bool queue_finish(struct queue *queue, const json_t *row, struct ending ending, struct error *error)
{
    const uint64_t id = count_of(row, "id");
    const int64_t now = time(NULL);
    const bool is_done = strcmp(ending.state, "done") == 0;
    json_t *outcome = queue_read_progress(queue, id, PROGRESS_NAME);
    const bool expects = ending.exit_status == STATUS_EXPECTATION_UNMET ||
                         json_is_boolean(json_object_get(outcome, "expect_met"));
    json_decref(outcome);
    return queue_change(queue, error,
                        "UPDATE jobs SET state = ?, exit_status = nullif(?, -1), error = ?, "
                        "expect_met = nullif(?, -1), finished = ?, cancelling = 0 WHERE id = ?",
                        "sisiii", ending.state, (int64_t)ending.exit_status, ending.error,
                        (int64_t)(is_done && expects ? ending.exit_status == 0 : -1), now, id) &&
           (is_done || queue_change(queue, error,
                                    WITH_DEPENDANTS
                                    "UPDATE jobs SET state = 'skipped', finished = ?2, error = "
                                    "'it needs job ' || ?1 || ', which is ' || ?3 "
                                    "WHERE state = 'queued' AND id IN later",
                                    "iis", id, now, ending.state)) &&
           (!count_of(row, "sweep") || update_comparison(queue, row, error));
}

static bool cancel_row(struct queue *queue, const json_t *row, struct error *error)
{
    const uint64_t id = count_of(row, "id");
    if (row_is(row, "cancelled"))
        return true;
    if (!row_is_unfinished(row))
        return fail_input(error, "job %" PRIu64 " has ended already: it is %s", id,
                          text_of(row, "state"));
    if (row_is_for_slurm(row) && !slurm_cancel(row, error))
        return false;
    if (queue_is_locked(queue, id))
        return queue_change(queue, error, "UPDATE jobs SET cancelling = 1 WHERE id = ?", "i", id);
    return queue_finish(queue, row, (struct ending){"cancelled", -1, NULL}, error);
}

static bool check_retry(struct queue *queue, const json_t *row, struct error *error)
{
    const uint64_t id = count_of(row, "id");
    if (row_is_unfinished(row) || row_is(row, "done"))
        return fail_input(error, "job %" PRIu64 " is %s, so there is nothing to retry%s", id,
                          text_of(row, "state"),
                          row_is(row, "done") ? "; submit it again to repeat it" : "");
    json_t *rows =
        queue_select(queue, error,
                     "SELECT id, state FROM waits JOIN jobs ON id = earlier WHERE job = ? "
                     "AND needs_success AND state IN ('failed', 'cancelled', 'skipped')",
                     "i", id);
    const json_t *blocker = json_array_get(rows, 0);
    bool ok =
        rows &&
        (!blocker ||
         fail_input(error, "job %" PRIu64 " needs job %" PRIu64 ", which is %s; retry that one", id,
                    count_of(blocker, "id"), text_of(blocker, "state")));
    json_decref(rows);
    return ok;
}

static bool retry_row(struct queue *queue, const json_t *row, struct error *error)
{
    const uint64_t id = count_of(row, "id");
    json_t *later = queue_select(queue, error,
                                 "SELECT jobs.* FROM waits JOIN jobs ON id = job WHERE earlier = ? "
                                 "AND state = 'skipped' ORDER BY id",
                                 "i", id);
    bool ok =
        later && check_retry(queue, row, error) &&
        queue_change(queue, error,
                     "UPDATE jobs SET state = 'queued', failures = 0, not_before = 0, error = "
                     "NULL, exit_status = NULL, finished = NULL WHERE id = ?",
                     "i", id) &&
        (!row_is_for_slurm(row) || slurm_submit(queue, id, error));
    /* One that needs another failed job as well stays as it is. */
    for (size_t i = 0; ok && i < json_array_size(later); i++) {
        json_t *current = queue_find(queue, count_of(json_array_get(later, i), "id"), error);
        ok = current && (retry_row(queue, current, error) || error->kind == ERROR_INPUT);
        json_decref(current);
    }
    json_decref(later);
    return ok;
}

typedef bool row_action(struct queue *queue, const json_t *row, struct error *error);

static bool act_on(struct queue *queue, uint64_t id, row_action *action, struct error *error)
{
    if (!slurm_refresh(queue, error) || !queue_begin(queue, error))
        return false;
    json_t *row = queue_find(queue, id, error);
    bool ok = queue_end(queue, row && action(queue, row, error), error);
    json_decref(row);
    queue_wake(queue);
    return ok;
}

bool queue_cancel(struct queue *queue, uint64_t id, struct error *error)
{
    return act_on(queue, id, cancel_row, error);
}

bool queue_retry(struct queue *queue, uint64_t id, struct error *error)
{
    return act_on(queue, id, retry_row, error);
}
