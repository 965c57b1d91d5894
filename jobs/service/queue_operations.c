#include "service/queue_operations.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fence.h"
#include "base/files.h"
#include "base/memory.h"
#include "queue/entries.h"
#include "queue/slurm.h"
#include "queue/status.h"
#include "run/run.h"

/* For how long one look at the queue serves everybody. With Slurm, each asks its controller. */
#define STATUS_SECONDS 0.1
#define SLURM_STATUS_SECONDS 2.0
#define LOG_PIECE_BYTES (64 * KIB)

/* Takes the warnings of the last steps along. Under the lock. */
static json_t *take_warnings(struct queue *queue)
{
    json_t *warnings = json_warnings(&queue->warnings);
    warnings_free(&queue->warnings);
    queue->warnings = (struct warnings){0};
    return warnings;
}

static double seconds_between_looks(const json_t *job)
{
    return row_is_unfinished(job) && count_of(job, "slurm_job") ? SLURM_STATUS_SECONDS
                                                                : STATUS_SECONDS;
}

static json_t *look_at_queue(struct service *service, bool all, double *lifetime,
                             struct error *error)
{
    json_t *status = queue_describe(&service->queue, NULL, 0, all, error);
    json_t *jobs = json_object_get(status, "jobs");
    json_int_t hidden = 0;
    *lifetime = STATUS_SECONDS;
    for (size_t i = json_array_size(jobs); i-- > 0;) {
        json_object_del(json_object_get(json_array_get(jobs, i), "progress"), "standings");
        if (seconds_between_looks(json_array_get(jobs, i)) > STATUS_SECONDS)
            *lifetime = SLURM_STATUS_SECONDS;
        if (!fence_holds(text_of(json_array_get(jobs, i), "output")))
            hidden += json_array_remove(jobs, i) == 0;
    }
    json_t *folders = json_array();
    for (size_t i = 0; i < service->folders.count; i++)
        json_array_append_new(folders, json_text(service->folders.items[i]));
    json_object_del(status, "sweeps");
    json_object_set_new(status, "hidden", json_integer(hidden));
    json_object_set_new(status, "folders", folders);
    json_object_set_new(status, "warnings", take_warnings(&service->queue));
    return status;
}

bool do_get_status(struct call *call, struct error *error)
{
    struct service *service = call->service;
    const bool all = flag_of(call->arguments, "all");
    double lifetime = 0;
    pthread_mutex_lock(&service->queue_lock);
    if (!all && (!service->status.document || clock_seconds() >= service->status_expires)) {
        kept_answer_set(&service->status, look_at_queue(service, false, &lifetime, error));
        service->status_expires = clock_seconds() + lifetime;
    }
    if (all)
        call->document = look_at_queue(service, true, &lifetime, error);
    else
        call_answer_as_kept(call, &service->status);
    pthread_mutex_unlock(&service->queue_lock);
    return call->document != NULL;
}

void forget_status(struct service *service)
{
    pthread_mutex_lock(&service->queue_lock);
    service->status_expires = 0;
    pthread_mutex_unlock(&service->queue_lock);
}

json_t *find_served_job(struct call *call, uint64_t id, struct error *error)
{
    pthread_mutex_lock(&call->service->queue_lock);
    json_t *row = queue_find(&call->service->queue, id, error);
    pthread_mutex_unlock(&call->service->queue_lock);
    if (!row && error->kind == ERROR_INPUT)
        call->refusal = REFUSAL_MISSING;
    if (!row || fence_holds(text_of(row, "output")))
        return row;
    json_decref(row);
    call->refusal = REFUSAL_OUTSIDE;
    error_set(error, ERROR_INPUT, NULL,
              "job %" PRIu64 " works outside the folders that are served; use the command line",
              id);
    return NULL;
}

static bool check_served(struct call *call, struct error *error)
{
    json_t *row = find_served_job(call, count_of(call->arguments, "id"), error);
    const bool ok = row != NULL;
    json_decref(row);
    return ok;
}

/* The path of what the job captures, or else of what it reads; a new string, or null. */
static json_t *find_traces(struct queue *queue, uint64_t id)
{
    struct error ignored;
    struct job_list jobs = {0};
    json_t *rows = queue_select(queue, &ignored, "SELECT ini FROM texts WHERE job = ?", "i", id);
    const struct job_source source = {JOB_COPY_NAME, text_of(json_array_get(rows, 0), "ini"), NULL,
                                      0};
    const struct job *job = job_list_load(&jobs, &source, &ignored) ? jobs.items[0] : NULL;
    json_t *path = json_text(!job ? NULL : job->has_capture ? job->capture.path : job->input.path);
    job_list_free(&jobs);
    json_decref(rows);
    return path;
}

static bool describe_job(struct call *call, struct error *error)
{
    struct service *service = call->service;
    json_decref(call->document);
    pthread_mutex_lock(&service->queue_lock);
    call->document =
        slurm_refresh(&service->queue, error)
            ? queue_describe_job(&service->queue, count_of(call->arguments, "id"), error)
            : NULL;
    json_object_set_new(call->document, "traces",
                        find_traces(&service->queue, count_of(call->arguments, "id")));
    json_object_set_new(call->document, "has_worker",
                        json_boolean(queue_is_locked(&service->queue, WORKERS_LOCK)));
    json_object_set_new(call->document, "warnings", take_warnings(&service->queue));
    pthread_mutex_unlock(&service->queue_lock);
    return call->document != NULL;
}

bool do_follow_job(struct call *call, struct error *error)
{
    const double deadline = clock_seconds() + number_of(call->arguments, "wait");
    bool ok = check_served(call, error) && describe_job(call, error);
    while (ok && row_is_unfinished(call->document) &&
           service_pause(call->service, seconds_between_looks(call->document), deadline))
        ok = describe_job(call, error);
    if (number_of(call->arguments, "wait") > 0)
        forget_status(call->service);
    return ok;
}

typedef bool job_action(struct queue *queue, uint64_t id, struct error *error);

static bool steer(struct call *call, job_action *action, struct error *error)
{
    if (!check_served(call, error))
        return false;
    pthread_mutex_lock(&call->service->queue_lock);
    const bool ok = action(&call->service->queue, count_of(call->arguments, "id"), error);
    pthread_mutex_unlock(&call->service->queue_lock);
    forget_status(call->service);
    return ok && describe_job(call, error);
}

bool do_cancel_job(struct call *call, struct error *error)
{
    return steer(call, queue_cancel, error);
}

bool do_retry_job(struct call *call, struct error *error)
{
    return steer(call, queue_retry, error);
}

/* Whole lines, so that no character is cut in two. A job that has not started has no log. */
static bool read_log_piece(const char *path, uint64_t offset, char *piece, uint64_t *size,
                           size_t *length, struct error *error)
{
    if (!path_exists(path))
        return true;
    const int descriptor = open_own_file(path, size, error);
    if (descriptor < 0)
        return false;
    *length = min_u64(range_length((struct range){offset, *size}), LOG_PIECE_BYTES);
    const bool ok = read_at(descriptor, piece, *length, offset, path, error);
    close(descriptor);
    const char *last_end = memrchr(piece, '\n', *length);
    if (last_end && *length == LOG_PIECE_BYTES)
        *length = (size_t)(last_end + 1 - piece);
    piece[*length] = '\0';
    return ok;
}

bool do_read_log(struct call *call, struct error *error)
{
    const uint64_t id = count_of(call->arguments, "id");
    const uint64_t offset = count_of(call->arguments, "offset");
    char *path = check_served(call, error)
                     ? queue_job_path(&call->service->queue, id, LOG_NAME, error)
                     : NULL;
    char *piece = path ? allocate(LOG_PIECE_BYTES + 1, 1, error) : NULL;
    uint64_t size = 0;
    size_t length = 0;
    const bool ok =
        piece && read_log_piece(path, offset, piece, &size, &length, error) &&
        call_answer(call,
                    json_pack("{so sI sI}", "text", json_text(piece), "next",
                              (json_int_t)offset + (json_int_t)length, "size", (json_int_t)size),
                    error);
    free(piece);
    free(path);
    return ok;
}
