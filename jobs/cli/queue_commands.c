/* `submit`, `status`, `log`, `wait`, `cancel` and `retry`. */
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "cli/request.h"
#include "cli/run_tables.h"
#include "cli/terminal.h"
#include "queue/entries.h"
#include "queue/slurm.h"
#include "queue/status.h"
#include "queue/submit.h"
#include "run/run.h"
#include "spec/numbers.h"

#define NO_WORKER "no worker is running; start one with `tracemill worker --detach`"
#define POLL_MILLISECONDS 50
#define SLURM_POLL_MILLISECONDS 2000 /* each asks its controller */

/* The queue, and the jobs that the operands name. Zero-initialise to begin. */
struct visit {
    struct queue queue;
    uint64_t *ids;
    size_t count;
};

static bool begin_visit(struct visit *visit, const struct request *request, struct error *error)
{
    visit->count = request->operand_count;
    visit->ids = allocate(visit->count, sizeof *visit->ids, error);
    bool ok = visit->ids != NULL;
    for (size_t i = 0; ok && i < visit->count; i++)
        ok = parse_count(request->operands[i], &visit->ids[i]) ||
             fail_input(error, "\"%.60s\" is no job's id; `tracemill status` lists them",
                        request->operands[i]);
    return ok && queue_open(&visit->queue, error);
}

static void end_visit(struct visit *visit, json_t *document)
{
    json_t *warnings = json_warnings(&visit->queue.warnings);
    say_warnings(warnings);
    json_object_set_new(document, "warnings", warnings);
    queue_close(&visit->queue);
    free(visit->ids);
}

static bool lacks_worker(const json_t *status)
{
    const json_t *jobs = json_object_get(status, "jobs");
    for (size_t i = 0; !flag_of(status, "has_worker") && i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        if (row_is_unfinished(job) && !count_of(job, "slurm_job"))
            return true;
    }
    return false;
}

static bool describe_visit(struct visit *visit, bool all, struct reply *reply, struct error *error)
{
    reply->document = queue_describe(&visit->queue, visit->ids, visit->count, all, error);
    return reply->document && (!lacks_worker(reply->document) ||
                               warnings_add(&visit->queue.warnings, error, NO_WORKER));
}

static void print_status(const json_t *status, bool in_full)
{
    const json_t *sweeps = json_object_get(status, "sweeps");
    print_queue(json_object_get(status, "jobs"), in_full);
    for (size_t i = 0; i < json_array_size(sweeps); i++)
        print_comparison(json_array_get(sweeps, i));
}

/* *options stays NULL without --slurm. */
static bool read_slurm_options(const struct request *request, json_t **options, struct error *error)
{
    static const enum flag_id passed[] = {FLAG_SHARDS, FLAG_PARTITION, FLAG_GPUS, FLAG_TIME};
    uint64_t shards = 0;
    *options = request->has[FLAG_SLURM] ? json_object() : NULL;
    for (size_t i = 0; i < COUNT_OF(passed); i++) {
        const char *name = flags[passed[i]].name;
        const char *value = request->values[passed[i]];
        if (value && !*options)
            return fail_input(error, "%s has no effect without --slurm; add that, or remove this",
                              name);
        if (value && !*value)
            return fail_input(error, "%s needs a value", name);
        if (value)
            json_object_set_new(*options, name + strlen("--"), json_text(value));
    }
    if (!request_count(request, FLAG_SHARDS, MAX_SHARDS, &shards, error))
        return false;
    json_object_set_new(*options, "shards", json_integer((json_int_t)shards));
    return true;
}

bool command_submit(const struct request *request, struct reply *reply, struct error *error)
{
    struct visit visit = {0};
    struct job_list jobs = {0};
    json_t *slurm = NULL;
    json_t *ids = NULL;
    if (read_slurm_options(request, &slurm, error) &&
        request_load_jobs(request, request->operand_count, &jobs, error) &&
        queue_open(&visit.queue, error))
        ids = queue_submit(&visit.queue, &jobs, slurm, error);
    for (size_t i = 0; !request->has[FLAG_JSON] && i < json_array_size(ids); i++)
        say("%" JSON_INTEGER_FORMAT, json_integer_value(json_array_get(ids, i)));
    const bool has_worker = ids && queue_is_locked(&visit.queue, WORKERS_LOCK);
    if (ids && !slurm && !has_worker)
        warnings_add(&visit.queue.warnings, error, NO_WORKER);
    if (ids)
        reply->document = json_pack("{si ss so sb}", "schema", RESULT_SCHEMA, "status", "queued",
                                    "ids", ids, "has_worker", has_worker);
    end_visit(&visit, reply->document);
    json_decref(slurm);
    job_list_free(&jobs);
    return reply->document != NULL;
}

static void print_counts(const json_t *status)
{
    char line[256] = "";
    json_t *counts = json_object_get(status, "counts");
    for (void *at = json_object_iter(counts); at; at = json_object_iter_next(counts, at)) {
        const uint64_t count = count_of(counts, json_object_iter_key(at));
        if (count)
            text_append(line, sizeof line, "%s%s %s", *line ? ", " : "", grouped(count).text,
                        json_object_iter_key(at));
    }
    say("%s", *line ? line : "The queue is empty; add to it with `tracemill submit JOB.ini`.");
}

bool command_status(const struct request *request, struct reply *reply, struct error *error)
{
    struct visit visit = {0};
    bool ok = begin_visit(&visit, request, error) &&
              describe_visit(&visit, request->has[FLAG_ALL], reply, error);
    if (ok && !request->has[FLAG_JSON]) {
        if (json_array_size(json_object_get(reply->document, "jobs")))
            print_status(reply->document, visit.count > 0);
        if (!visit.count)
            print_counts(reply->document);
    }
    end_visit(&visit, reply->document);
    return ok;
}

/* If the job has not ended yet, this takes a little while. */
static bool has_ended(struct queue *queue, uint64_t id, bool *ended, struct error *error)
{
    json_t *row = queue_find(queue, id, error);
    bool ok = row != NULL;
    *ended = ok && !row_is_unfinished(row);
    if (ok && !*ended) {
        poll(NULL, 0, row_is_for_slurm(row) ? SLURM_POLL_MILLISECONDS : POLL_MILLISECONDS);
        ok = !row_is_for_slurm(row) || slurm_refresh(queue, error);
    }
    json_decref(row);
    return ok;
}

/* From `offset` on. Before the job has ended, a line without its end is left for the next call. */
static void read_log(const char *path, long *offset, bool to_end, json_t *lines)
{
    FILE *log = fopen(path, "re");
    if (!log)
        return;
    char *line = NULL;
    size_t room = 0;
    fseek(log, *offset, SEEK_SET);
    for (ssize_t length;
         (length = getline(&line, &room, log)) > 0 && (to_end || line[length - 1] == '\n');
         *offset += length) {
        line[strcspn(line, "\n")] = '\0';
        if (lines)
            json_array_append_new(lines, json_text(line));
        else
            say("%s", line);
    }
    fflush(stdout);
    free(line);
    fclose(log);
}

bool command_log(const struct request *request, struct reply *reply, struct error *error)
{
    struct visit visit = {0};
    json_t *job = begin_visit(&visit, request, error)
                      ? queue_describe_job(&visit.queue, *visit.ids, error)
                      : NULL;
    char *path = job ? queue_job_path(&visit.queue, *visit.ids, LOG_NAME, error) : NULL;
    json_t *lines = request->has[FLAG_JSON] ? json_array() : NULL;
    long offset = 0;
    bool ok = path != NULL;
    for (bool ended = false; ok && !ended;) {
        ended = !request->has[FLAG_FOLLOW];
        ok = ended || has_ended(&visit.queue, *visit.ids, &ended, error);
        read_log(path, &offset, ended, lines);
    }
    if (ok && !offset)
        ok = warnings_add(&visit.queue.warnings, error, "job %" PRIu64 " has said nothing yet",
                          *visit.ids);
    if (ok)
        reply->document = json_pack("{si sO sO?}", "schema", RESULT_SCHEMA, "id",
                                    json_object_get(job, "id"), "lines", lines);
    end_visit(&visit, reply->document);
    json_decref(lines);
    json_decref(job);
    free(path);
    return ok;
}

static int status_of_jobs(const json_t *jobs)
{
    int status = 0;
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        if (!row_is(job, "done"))
            return 1;
        if (json_is_false(json_object_get(job, "expect_met")))
            status = STATUS_EXPECTATION_UNMET;
    }
    return status;
}

bool command_wait(const struct request *request, struct reply *reply, struct error *error)
{
    struct visit visit = {0};
    json_t *before = begin_visit(&visit, request, error)
                         ? queue_describe(&visit.queue, visit.ids, visit.count, false, error)
                         : NULL;
    bool ok = before != NULL;
    if (lacks_worker(before))
        say_aside("warning: " NO_WORKER);
    json_decref(before);
    for (size_t i = 0; i < visit.count; i++) {
        for (bool ended = false; ok && !ended;)
            ok = has_ended(&visit.queue, visit.ids[i], &ended, error);
    }
    ok = ok && describe_visit(&visit, false, reply, error);
    if (ok && !request->has[FLAG_JSON])
        print_status(reply->document, true);
    reply->status = status_of_jobs(json_object_get(reply->document, "jobs"));
    end_visit(&visit, reply->document);
    return ok;
}

typedef bool job_action(struct queue *queue, uint64_t id, struct error *error);

/* A job that cannot be acted on does not keep the others from it. */
static bool steer(const struct request *request, job_action *action, struct reply *reply,
                  struct error *error)
{
    struct visit visit = {0};
    const bool opened = begin_visit(&visit, request, error);
    bool ok = opened;
    for (size_t i = 0; opened && i < visit.count; i++) {
        struct error own;
        if (action(&visit.queue, visit.ids[i], &own))
            continue;
        if (!ok)
            say_aside("tracemill: %s", error->message);
        *error = own;
        ok = false;
    }
    ok = ok && describe_visit(&visit, false, reply, error);
    if (ok && !request->has[FLAG_JSON])
        print_queue(json_object_get(reply->document, "jobs"), false);
    end_visit(&visit, reply->document);
    return ok;
}

bool command_cancel(const struct request *request, struct reply *reply, struct error *error)
{
    return steer(request, queue_cancel, reply, error);
}

bool command_retry(const struct request *request, struct reply *reply, struct error *error)
{
    return steer(request, queue_retry, reply, error);
}
