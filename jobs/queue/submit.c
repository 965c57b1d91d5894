#include "queue/submit.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/files.h"
#include "queue/entries.h"
#include "queue/needs.h"
#include "queue/slurm.h"
#include "run/run.h"
#include "spec/ini_file.h"
#include "spec/paths.h"

struct submission {
    struct queue *queue;
    const json_t *slurm;
    /* The unfinished jobs that capture or export, and then the new ones. */
    struct job_list producers;
    struct job **all;
    uint64_t *ids;
    struct needs *needs;
    size_t count;
    uint64_t sweep;
};

static bool gather_jobs(struct submission *submission, const struct job_list *jobs,
                        struct error *error)
{
    json_t *rows = queue_select(submission->queue, error,
                                "SELECT id, file, ini FROM jobs JOIN texts ON job = id WHERE "
                                "makes_files AND state IN " UNFINISHED " ORDER BY id",
                                "");
    struct job_list *producers = &submission->producers;
    const size_t room = json_array_size(rows) + jobs->count;
    submission->all = allocate(room, sizeof *submission->all, error);
    submission->ids = allocate(room, sizeof *submission->ids, error);
    submission->needs = allocate(room, sizeof *submission->needs, error);
    bool ok = rows && submission->all && submission->ids && submission->needs;
    for (size_t i = 0; ok && i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const struct job_source source = {text_of(row, "file"), text_of(row, "ini"), NULL, 0};
        submission->ids[producers->count] = count_of(row, "id");
        /* One that no longer loads will fail by itself, and must not hold up the others. */
        ok = job_list_load(producers, &source, error) || error->kind == ERROR_INPUT;
    }
    submission->count = producers->count + jobs->count;
    for (size_t i = 0; ok && i < submission->count; i++)
        submission->all[i] =
            i < producers->count ? producers->items[i] : jobs->items[i - producers->count];
    json_decref(rows);
    return ok;
}

/* The files that a job writes, one by one; NULL after the last. */
static const char *product_of(const struct job *job, size_t index)
{
    if (index < job->exported.count)
        return job->exported.items[index];
    return index == job->exported.count && job->has_capture ? job->capture.path : NULL;
}

/* A field counts as a path only once its file exists, so the copy would keep this one relative. */
static bool pin_fields(struct job *job, const char *file, struct error *error)
{
    for (size_t i = 0; i < job->input.field_count; i++) {
        const struct field_source *field = &job->input.fields[i];
        struct setting *setting = settings_find(&job->settings, field->setting);
        if (setting->canonical || !source_reads_file(field->folder, field->source, file))
            continue;
        char *path = path_resolve(field->folder, field->source, error);
        setting->canonical = path ? path_absolute(path, error) : NULL;
        free(path);
        if (!setting->canonical)
            return false;
    }
    return true;
}

static bool check_job(struct submission *submission, size_t index, struct error *error)
{
    struct job *job = submission->all[index];
    const struct run_options options = {.elsewhere = submission->slurm != NULL,
                                        .is_queued = true,
                                        .shard = {0, count_of(submission->slurm, "shards")}};
    struct run *run = run_prepare(job, &options, submission->all, index, error);
    json_t *plan = run ? run_describe(run) : NULL;
    run_close(run);
    bool ok = plan && (!submission->slurm || slurm_check_job(job, error));
    const json_t *warnings = json_object_get(plan, "warnings");
    for (size_t i = 0; ok && i < json_array_size(warnings); i++)
        ok = warnings_add(&submission->queue->warnings, error, "%s: %s", job->name,
                          json_string_value(json_array_get(warnings, i)));
    if (ok && !submission->slurm)
        submission->needs[index] = needs_of(job, plan);
    json_decref(plan);
    for (size_t i = 0; i <= index; i++) {
        for (size_t j = 0; ok && product_of(submission->all[i], j); j++)
            ok = pin_fields(job, product_of(submission->all[i], j), error);
    }
    return ok;
}

static bool add_wait(struct queue *queue, uint64_t id, uint64_t earlier, bool needs_success,
                     struct error *error)
{
    return queue_change(queue, error,
                        "INSERT INTO waits VALUES (?, ?, ?) ON CONFLICT (job, earlier) DO UPDATE "
                        "SET needs_success = max(needs_success, excluded.needs_success)",
                        "iii", id, earlier, (int64_t)needs_success);
}

/* By id, or else the latest job or sweep of that name. */
static bool wait_for_named(struct queue *queue, uint64_t id, const char *name, struct error *error)
{
    json_t *rows = queue_select(
        queue, error,
        "SELECT id FROM jobs WHERE id < ?1 AND CASE WHEN ?2 NOT GLOB '*[^0-9]*' THEN id = CAST(?2 "
        "AS INTEGER) ELSE id = (SELECT max(id) FROM jobs WHERE name = ?2 AND id < ?1) OR sweep = "
        "(SELECT max(id) FROM sweeps WHERE name = ?2 AND id IS NOT (SELECT sweep FROM jobs WHERE "
        "id = ?1)) END",
        "is", id, name);
    bool ok = rows && (json_array_size(rows) ||
                       fail_setting(error, "job.after",
                                    "no earlier job has the id or name \"%.60s\"; submit that "
                                    "first, or see `tracemill status`",
                                    name));
    for (size_t i = 0; ok && i < json_array_size(rows); i++)
        ok = add_wait(queue, id, count_of(json_array_get(rows, i), "id"), true, error);
    json_decref(rows);
    return ok;
}

static bool check_waits(struct queue *queue, uint64_t id, bool for_slurm, struct error *error)
{
    json_t *rows =
        queue_select(queue, error,
                     "SELECT jobs.* FROM waits JOIN jobs ON id = earlier WHERE job = ? "
                     "AND state != 'done' AND (needs_success OR state IN " UNFINISHED ")",
                     "i", id);
    bool ok = rows != NULL;
    for (size_t i = 0; ok && i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (!row_is_unfinished(row))
            ok = fail_setting(error, "job.after", "job %" PRIu64 " is %s; retry it first",
                              count_of(row, "id"), text_of(row, "state"));
        else if (row_is_for_slurm(row) != for_slurm)
            ok = fail_input(error,
                            "it has to follow job %" PRIu64 ", which is %s Slurm; submit "
                            "both in the same way, or wait for that one",
                            count_of(row, "id"), for_slurm ? "not on" : "on");
    }
    json_decref(rows);
    return ok;
}

/* A job needs those that it names or whose files it reads. It merely takes its turn after those
 * that write the same files. */
static bool add_waits(const struct submission *submission, size_t index, struct error *error)
{
    struct queue *queue = submission->queue;
    const struct job *job = submission->all[index];
    const uint64_t id = submission->ids[index];
    bool ok = queue_change(
        queue, error,
        "INSERT INTO waits SELECT ?1, id, 0 FROM jobs WHERE id < ?1 AND state IN " UNFINISHED
        " AND output = (SELECT output FROM jobs WHERE id = ?1) ORDER BY id DESC LIMIT 1",
        "i", id);
    for (size_t i = 0; i < index; i++) {
        const char *file;
        for (size_t j = 0; ok && (file = product_of(submission->all[i], j)); j++) {
            const bool makes_it_too = job->has_capture && is_same_place(job->capture.path, file);
            if (job_key_using(job, file))
                ok = add_wait(queue, id, submission->ids[i],
                              !makes_it_too && job_key_reading(job, file), error);
        }
    }
    char *list = job->after ? text_copy(job->after, error) : NULL;
    ok = ok && (list || !job->after);
    for (char *rest = list; ok && rest;)
        ok = wait_for_named(queue, id, ini_trim(strsep(&rest, ",")), error);
    free(list);
    return ok && check_waits(queue, id, submission->slurm != NULL, error);
}

static bool note_sweep(struct submission *submission, size_t index, struct error *error)
{
    const json_t *plan = submission->all[index]->sweep.plan;
    if (!plan)
        submission->sweep = 0;
    if (!plan || submission->all[index]->sweep_member > 0)
        return true;
    char *text = json_dumps(plan, JSON_COMPACT);
    bool ok =
        queue_change(submission->queue, error, "INSERT INTO sweeps (name, plan) VALUES (?, ?)",
                     "ss", text_of(plan, "name"), text);
    submission->sweep = queue_last_id(submission->queue);
    free(text);
    return ok;
}

static bool insert_job(struct submission *submission, size_t index, struct error *error)
{
    struct queue *queue = submission->queue;
    const struct job *job = submission->all[index];
    const struct needs *needs = &submission->needs[index];
    char *text = job_to_ini(job, error);
    char *file = path_absolute(job->file, error);
    char *slurm = submission->slurm ? slurm_options_for(submission->slurm, job) : NULL;
    bool ok =
        text && file && note_sweep(submission, index, error) &&
        queue_change(queue, error,
                     "INSERT INTO jobs (name, file, output, ticket, priority, retries, "
                     "makes_files, sweep, threads, memory, gpus, takes_any_gpu, slurm_options, "
                     "submitted) VALUES (?, ?, ?, ?, ?, ?, ?, nullif(?, 0), ?, ?, ?, ?, ?, ?)",
                     "ssssiiiiiiiisi", job->name, file,
                     setting_text(settings_find(&job->settings, "job.output")),
                     make_unique_name().text, job->priority, job->retries,
                     (int64_t)(product_of(job, 0) != NULL), submission->sweep, needs->threads,
                     needs->memory, needs->gpus, (int64_t)needs->takes_any_gpu, slurm,
                     (int64_t)time(NULL));
    submission->ids[index] = queue_last_id(queue);
    ok = ok && queue_change(queue, error, "INSERT INTO texts VALUES (?, ?)", "is",
                            submission->ids[index], text);
    if (ok && !add_waits(submission, index, error)) {
        job_locate_error(job, error);
        ok = false;
    }
    free(slurm);
    free(file);
    free(text);
    return ok;
}

/* Slurm gets the jobs before they are committed, and loses them again if that fails. */
static bool insert_all(struct submission *submission, struct error *error)
{
    struct queue *queue = submission->queue;
    const size_t first = submission->producers.count;
    if (!queue_begin(queue, error))
        return false;
    bool ok = true;
    for (size_t i = first; ok && i < submission->count; i++)
        ok = insert_job(submission, i, error);
    json_t *handed = json_array();
    for (size_t i = first; ok && submission->slurm && i < submission->count; i++)
        ok = slurm_submit(queue, submission->ids[i], error) &&
             json_array_append_new(handed, queue_find(queue, submission->ids[i], error)) == 0;
    ok = queue_end(queue, ok, error);
    struct error ignored;
    for (size_t i = 0; !ok && i < json_array_size(handed); i++)
        slurm_cancel(json_array_get(handed, i), &ignored);
    json_decref(handed);
    return ok;
}

json_t *queue_submit(struct queue *queue, const struct job_list *jobs, const json_t *slurm,
                     struct error *error)
{
    struct submission submission = {.queue = queue, .slurm = slurm};
    bool ok = slurm_refresh(queue, error) && gather_jobs(&submission, jobs, error);
    for (size_t i = submission.producers.count; ok && i < submission.count; i++)
        ok = check_job(&submission, i, error);
    json_t *ids = ok && insert_all(&submission, error) ? json_array() : NULL;
    for (size_t i = submission.producers.count; ids && i < submission.count; i++)
        json_array_append_new(ids, json_integer((json_int_t)submission.ids[i]));
    queue_wake(queue);
    job_list_free(&submission.producers);
    free(submission.all);
    free(submission.ids);
    free(submission.needs);
    return ids;
}
