#include "queue/status.h"

#include "base/clock.h"
#include "base/memory.h"
#include "queue/entries.h"
#include "queue/slurm.h"
#include "run/run.h"

#define SHOWN_BY_DEFAULT 20 /* of the queued, and of the finished */

static json_t *json_time(const json_t *row, const char *key)
{
    const uint64_t seconds = count_of(row, key);
    return seconds ? json_string(clock_timestamp_of(seconds).text) : json_null();
}

static json_t *list_awaited(struct queue *queue, const json_t *row, struct error *error)
{
    json_t *ids = json_array();
    json_t *rows =
        row_is(row, "queued")
            ? queue_select(queue, error,
                           "SELECT id FROM waits JOIN jobs ON id = earlier WHERE job = ? "
                           "AND state IN " UNFINISHED,
                           "i", count_of(row, "id"))
            : NULL;
    for (size_t i = 0; i < json_array_size(rows); i++)
        json_array_append(ids, json_object_get(json_array_get(rows, i), "id"));
    json_decref(rows);
    return ids;
}

static json_t *describe_progress(const struct queue *queue, const json_t *row)
{
    if (!row_is(row, "running"))
        return json_null();
    json_t *progress = queue_read_progress(queue, count_of(row, "id"), PROGRESS_NAME);
    if (json_object_get(progress, "stage"))
        return progress;
    json_decref(progress);
    return row_is_for_slurm(row) ? slurm_progress(queue, row) : json_null();
}

static json_t *describe_row(struct queue *queue, const json_t *row, struct error *error)
{
    static const char *const plain[] = {"id",     "name",     "state",       "file",
                                        "output", "priority", "attempts",    "exit_status",
                                        "error",  "host",     "slurm_array", "slurm_job"};
    static const char *const times[] = {"submitted", "started", "finished"};
    json_t *job = json_object();
    for (size_t i = 0; i < COUNT_OF(plain); i++) {
        json_t *value = json_object_get(row, plain[i]);
        json_object_set_new(job, plain[i],
                            json_is_string(value) ? json_text(json_string_value(value))
                                                  : json_incref(value));
    }
    for (size_t i = 0; i < COUNT_OF(times); i++)
        json_object_set_new(job, times[i], json_time(row, times[i]));
    const json_t *met = json_object_get(row, "expect_met");
    json_object_set_new(job, "expect_met",
                        json_is_null(met) ? json_null() : json_boolean(json_integer_value(met)));
    json_object_set_new(job, "cancelling", json_boolean(count_of(row, "cancelling")));
    json_object_set_new(job, "waiting_for", list_awaited(queue, row, error));
    /* Its worker has died, and none has come since to put it back. */
    if (row_is(row, "running") && !row_is_for_slurm(row) &&
        !queue_is_locked(queue, count_of(row, "id"))) {
        json_object_set_new(job, "state", json_string("queued"));
        json_object_set_new(job, "progress", json_null());
    } else {
        json_object_set_new(job, "progress", describe_progress(queue, row));
    }
    return job;
}

json_t *queue_describe_job(struct queue *queue, uint64_t id, struct error *error)
{
    json_t *row = queue_find(queue, id, error);
    json_t *job = row ? describe_row(queue, row, error) : NULL;
    json_decref(row);
    return job;
}

static json_t *select_rows(struct queue *queue, const uint64_t *ids, size_t id_count, bool all,
                           struct error *error)
{
    if (id_count == 0)
        return queue_select(
            queue, error,
            "SELECT * FROM jobs WHERE id IN (SELECT id FROM jobs WHERE state = 'running' "
            "UNION SELECT * FROM (SELECT id FROM jobs WHERE state = 'queued' "
            "ORDER BY priority DESC, id LIMIT ?1) "
            "UNION SELECT * FROM (SELECT id FROM jobs WHERE state NOT IN " UNFINISHED
            " ORDER BY finished DESC, id DESC LIMIT ?1)) ORDER BY id",
            "i", (int64_t)(all ? -1 : SHOWN_BY_DEFAULT));
    json_t *rows = json_array();
    for (size_t i = 0; i < id_count; i++) {
        if (json_array_append_new(rows, queue_find(queue, ids[i], error)) != 0) {
            json_decref(rows);
            return NULL;
        }
    }
    return rows;
}

static bool count_states(struct queue *queue, json_t *counts, struct error *error)
{
    json_t *rows =
        queue_select(queue, error, "SELECT state, count(*) AS n FROM jobs GROUP BY state", "");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        json_object_set(counts, text_of(row, "state"), json_object_get(row, "n"));
    }
    const bool ok = rows != NULL;
    json_decref(rows);
    return ok;
}

static bool add_sweep(struct queue *queue, const json_t *rows, size_t index, json_t *sweeps,
                      struct error *error)
{
    const uint64_t id = count_of(json_array_get(rows, index), "sweep");
    for (size_t i = 0; i < index; i++) {
        if (count_of(json_array_get(rows, i), "sweep") == id)
            return true;
    }
    return !id || json_array_append_new(sweeps, queue_compare(queue, id, error)) == 0;
}

json_t *queue_describe(struct queue *queue, const uint64_t *ids, size_t id_count, bool all,
                       struct error *error)
{
    json_t *rows =
        slurm_refresh(queue, error) ? select_rows(queue, ids, id_count, all, error) : NULL;
    json_t *document =
        json_pack("{si so sb s{si si si si si si} s[] s[]}", "schema", RESULT_SCHEMA, "home",
                  json_text(queue->home), "has_worker", queue_is_locked(queue, WORKERS_LOCK),
                  "counts", "queued", 0, "running", 0, "done", 0, "failed", 0, "cancelled", 0,
                  "skipped", 0, "jobs", "sweeps");
    bool ok = rows && count_states(queue, json_object_get(document, "counts"), error);
    for (size_t i = 0; ok && i < json_array_size(rows); i++) {
        json_array_append_new(json_object_get(document, "jobs"),
                              describe_row(queue, json_array_get(rows, i), error));
        ok = !id_count || add_sweep(queue, rows, i, json_object_get(document, "sweeps"), error);
    }
    json_decref(rows);
    if (ok)
        return document;
    json_decref(document);
    return NULL;
}
