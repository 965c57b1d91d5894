#include "queue/slurm.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "queue/batch_script.h"
#include "queue/command.h"
#include "queue/entries.h"

#define WARNING_OPTION "--signal=B:USR1@60" /* the seconds that a task has to save its state */
#define DRIVER_BYTES                                                                               \
    (512 * MIB) /* Slurm kills what passes --mem, and a GPU's driver comes on top */
#define MOST_ARGUMENTS 24

char *slurm_options_for(const json_t *options, const struct job *job)
{
    json_t *own = json_deep_copy(options);
    const uint64_t margin = json_object_get(options, "gpus") ? DRIVER_BYTES : 64 * MIB;
    if (job->threads)
        json_object_set_new(own, "cpus", json_sprintf("%" PRIu64, job->threads));
    if (job->memory)
        json_object_set_new(own, "memory",
                            json_sprintf("%" PRIu64 "M", divide_up(job->memory + margin, MIB)));
    char *text = json_dumps(own, JSON_COMPACT);
    json_decref(own);
    return text;
}

bool slurm_check_job(const struct job *job, struct error *error)
{
    if (!job->priority && !job->retries)
        return true;
    error_set(error, ERROR_INPUT, job->priority ? "job.priority" : "job.retries",
              "this has no effect with --slurm, which leaves the scheduling to Slurm; remove it");
    job_locate_error(job, error);
    return false;
}

static json_t *options_of(const json_t *row)
{
    return json_loads(text_of(row, "slurm_options"), 0, NULL);
}

static uint64_t shards_of(const json_t *row)
{
    json_t *options = options_of(row);
    const uint64_t shards = count_of(options, "shards");
    json_decref(options);
    return shards;
}

static struct short_text shard_progress_name(uint64_t shard)
{
    struct short_text name = {""};
    text_append(name.text, sizeof name.text, SHARD_PROGRESS_STEM "%" PRIu64 ".json", shard);
    return name;
}

struct arguments {
    char *items[MOST_ARGUMENTS + 1];
    size_t count;
};

static bool add(struct arguments *arguments, char *item)
{
    arguments->items[arguments->count++] = item;
    return item != NULL;
}

/* Slurm takes % in this path for a pattern, unless there is a backslash, which then escapes. */
static char *log_option(const struct queue *queue, uint64_t id, struct error *error)
{
    char *path = queue_job_path(queue, id, LOG_NAME, error);
    char *option = path ? allocate(2 * strlen(path) + sizeof "--output=", 1, error) : NULL;
    if (option) {
        const char special = strchr(path, '\\') ? '\\' : '%';
        char *end = stpcpy(option, "--output=");
        for (const char *at = path; *at; at++) {
            if (*at == special)
                *end++ = special;
            *end++ = *at;
        }
    }
    free(path);
    return option;
}

static bool add_options(struct arguments *arguments, const json_t *row, struct error *error)
{
    static const char *const fixed[] = {
        "sbatch", "--parsable", "--requeue", "--open-mode=append", WARNING_OPTION, "--chdir=/"};
    static const struct {
        const char *key, *option;
    } passed[] = {{"partition", "--partition="},
                  {"gpus", "--gres=gpu:"},
                  {"time", "--time="},
                  {"cpus", "--cpus-per-task="},
                  {"memory", "--mem="}};
    json_t *options = options_of(row);
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(fixed); i++)
        ok = add(arguments, text_copy(fixed[i], error));
    for (size_t i = 0; ok && i < COUNT_OF(passed); i++) {
        const char *value = text_of(options, passed[i].key);
        ok = !*value || add(arguments, text_format(error, "%s%s", passed[i].option, value));
    }
    json_decref(options);
    return ok && add(arguments, text_format(error, "--job-name=%s", text_of(row, "name")));
}

static bool run_sbatch(const struct queue *queue, const json_t *row, enum batch_step step,
                       const char *dependency, uint64_t *slurm_id, struct error *error)
{
    const uint64_t shards = shards_of(row);
    struct arguments arguments = {0};
    bool ok =
        add_options(&arguments, row, error) &&
        add(&arguments, log_option(queue, count_of(row, "id"), error)) &&
        (step != STEP_SHARD ||
         add(&arguments, text_format(error, "--array=0-%" PRIu64, shards - 1))) &&
        (!*dependency || (add(&arguments, text_format(error, "--dependency=%s", dependency)) &&
                          add(&arguments, text_copy("--kill-on-invalid-dep=yes", error)))) &&
        add(&arguments, batch_script_write(queue, row, step, shards, error));
    char *answer = ok ? command_output((const char *const *)arguments.items, error) : NULL;
    *slurm_id = answer ? strtoull(answer, NULL, 10) : 0;
    ok = answer && (*slurm_id || fail_run(error, "sbatch gave no job id, but \"%.60s\"", answer));
    free(answer);
    for (size_t i = 0; i < arguments.count; i++)
        free(arguments.items[i]);
    return ok;
}

static bool cancel_ids(uint64_t job, uint64_t array, struct error *error)
{
    char ids[2][24];
    snprintf(ids[0], sizeof *ids, "%" PRIu64, job ? job : array);
    snprintf(ids[1], sizeof *ids, "%" PRIu64, array);
    char *answer = command_output(
        (const char *const[]){"scancel", "--quiet", ids[0], job && array ? ids[1] : NULL, NULL},
        error);
    const bool ok = answer != NULL;
    free(answer);
    return ok;
}

bool slurm_cancel(const json_t *row, struct error *error)
{
    return cancel_ids(count_of(row, "slurm_job"), count_of(row, "slurm_array"), error);
}

static void forget_shards_progress(const struct queue *queue, const json_t *row)
{
    struct error ignored;
    for (uint64_t shard = 0, shards = shards_of(row); shard < shards; shard++) {
        char *path =
            queue_job_path(queue, count_of(row, "id"), shard_progress_name(shard).text, &ignored);
        if (path)
            unlink(path);
        free(path);
    }
}

static bool submit_row(struct queue *queue, const json_t *row, const char *dependency,
                       struct error *error)
{
    uint64_t array = 0;
    uint64_t job = 0;
    char after_array[48] = "";
    const bool splits = shards_of(row) > 0;
    forget_shards_progress(queue, row);
    if (splits && !run_sbatch(queue, row, STEP_SHARD, dependency, &array, error))
        return false;
    text_append(after_array, sizeof after_array, "afterok:%" PRIu64, array);
    if (run_sbatch(queue, row, splits ? STEP_MERGE : STEP_WHOLE, splits ? after_array : dependency,
                   &job, error) &&
        queue_change(queue, error,
                     "UPDATE jobs SET slurm_array = nullif(?, 0), slurm_job = ?, attempts = "
                     "attempts + 1 WHERE id = ?",
                     "iii", array, job, count_of(row, "id")))
        return true;
    struct error ignored;
    if (job || array)
        cancel_ids(job, array, &ignored);
    return false;
}

bool slurm_submit(struct queue *queue, uint64_t id, struct error *error)
{
    json_t *row = queue_find(queue, id, error);
    json_t *waits = queue_select(queue, error,
                                 "SELECT group_concat(CASE WHEN needs_success THEN 'afterok:' ELSE "
                                 "'afterany:' END || slurm_job) AS dependency FROM waits JOIN jobs "
                                 "ON id = earlier WHERE job = ? AND state IN " UNFINISHED,
                                 "i", id);
    bool ok = row && waits && queue_lay_out(queue, id, error) &&
              submit_row(queue, row, text_of(json_array_get(waits, 0), "dependency"), error);
    json_decref(waits);
    json_decref(row);
    return ok;
}

/* Whether squeue lists the job at all, or in that state. */
static bool is_listed(const char *listing, uint64_t slurm_id, const char *state)
{
    char line[48] = "";
    text_append(line, sizeof line, "<%" PRIu64 " %s", slurm_id, state);
    return strstr(listing, line) != NULL;
}

/* Slurm may keep no accounts, so the job's own last word decides. */
static bool finish_row(struct queue *queue, const json_t *row, struct error *error)
{
    const uint64_t id = count_of(row, "id");
    json_t *outcome = queue_read_progress(queue, id, PROGRESS_NAME);
    for (uint64_t shard = 0, shards = shards_of(row); !outcome && shard < shards; shard++) {
        outcome = queue_read_progress(queue, id, shard_progress_name(shard).text);
        if (!*text_of(outcome, "error")) {
            json_decref(outcome);
            outcome = NULL;
        }
    }
    struct ending ending = {"failed", -1, "Slurm ended it before it was done; see `tracemill log`"};
    if (*text_of(outcome, "status")) {
        ending.exit_status = (int)count_of(outcome, "exit_status");
        ending.error = json_string_value(json_object_get(outcome, "error"));
        ending.state = strcmp(text_of(outcome, "status"), "done") == 0 ? "done" : "failed";
    }
    bool ok = queue_finish(queue, row, ending, error);
    json_decref(outcome);
    return ok;
}

/* `seen` is from before squeue was asked, and may have been cancelled or retried since. */
static bool refresh_row(struct queue *queue, const json_t *seen, const char *listing,
                        struct error *error)
{
    const uint64_t job = count_of(seen, "slurm_job");
    const uint64_t array = count_of(seen, "slurm_array");
    const bool ended = !is_listed(listing, job, "") && !is_listed(listing, array, "");
    const bool runs = is_listed(listing, job, "RUNNING") || is_listed(listing, array, "RUNNING");
    if (!ended && runs == row_is(seen, "running"))
        return true;
    if (!queue_begin(queue, error))
        return false;
    json_t *row = queue_find(queue, count_of(seen, "id"), error);
    bool ok = row != NULL;
    if (ok && row_is_unfinished(row) && count_of(row, "slurm_job") == job)
        ok = ended ? finish_row(queue, row, error)
                   : queue_change(
                         queue, error,
                         "UPDATE jobs SET state = ?, started = coalesce(started, ?) WHERE id = ?",
                         "sii", runs ? "running" : "queued", (int64_t)time(NULL),
                         count_of(row, "id"));
    json_decref(row);
    return queue_end(queue, ok, error);
}

bool slurm_refresh(struct queue *queue, struct error *error)
{
    static const char *const ask[] = {"squeue",          "--me", "--all", "--noheader",
                                      "--format=<%F %T", NULL};
    json_t *rows = queue_select(queue, error,
                                "SELECT * FROM jobs WHERE state IN " UNFINISHED
                                " AND slurm_job IS NOT NULL ORDER BY id",
                                "");
    struct error cause;
    char *listing = json_array_size(rows) ? command_output(ask, &cause) : NULL;
    bool ok =
        rows && (listing || !json_array_size(rows) ||
                 warnings_add(&queue->warnings, error,
                              "the states of Slurm's jobs may be out of date: %s", cause.message));
    for (size_t i = 0; ok && listing && i < json_array_size(rows); i++)
        ok = refresh_row(queue, json_array_get(rows, i), listing, error);
    free(listing);
    json_decref(rows);
    return ok;
}

json_t *slurm_progress(const struct queue *queue, const json_t *row)
{
    const uint64_t shards = shards_of(row);
    uint64_t finished = 0;
    double share = 0;
    double seconds_left = 0;
    for (uint64_t shard = 0; shard < shards; shard++) {
        json_t *progress =
            queue_read_progress(queue, count_of(row, "id"), shard_progress_name(shard).text);
        const json_t *left = json_object_get(progress, "seconds_left");
        if (strcmp(text_of(progress, "status"), "done") == 0) {
            finished++;
        } else {
            share += number_of(progress, "share");
            seconds_left = json_is_number(left) && !isnan(seconds_left)
                               ? fmax(seconds_left, json_number_value(left))
                               : NAN;
        }
        json_decref(progress);
    }
    return shards ? json_pack("{ss ss sI sI sf so}", "stage", "shards", "unit", "shards", "done",
                              (json_int_t)finished, "total", (json_int_t)shards, "share",
                              ((double)finished + share) / (double)shards, "seconds_left",
                              json_finite(seconds_left))
                  : json_null();
}
