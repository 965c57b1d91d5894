/* `worker`. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/machine.h"
#include "cli/request.h"
#include "cli/terminal.h"
#include "queue/worker.h"
#include "run/run.h"
#include "spec/numbers.h"

#define MOST_CORES 4096

static void tell(const char *line)
{
    say_aside("%s %s", clock_timestamp().text, line);
}

static bool configure(struct worker_config *config, const struct request *request,
                      struct error *error)
{
    /* A fifth of the memory is left to the system and its page cache. */
    *config = (struct worker_config){
        {machine_cores(), machine_memory() / 5 * 4, UINT64_MAX}, request->has[FLAG_DRAIN], tell};
    const char *memory = request->values[FLAG_MEMORY];
    if (memory && !(parse_size(memory, &config->total.memory) && config->total.memory >= MIB))
        return fail_input(error, "--memory %.60s: give a size such as 512M or 64G", memory);
    return request_count(request, FLAG_THREADS, MOST_CORES, &config->total.cores, error);
}

/* Gives the worker's process id in the parent, and 0 in the worker. SQLite's handle must not cross
 * the fork, while the lock does, so that the worker counts as running at once. */
static bool detach(struct queue *queue, pid_t *pid, char **log_path, struct error *error)
{
    *log_path = path_join(queue->home, "worker.log", error);
    int log = *log_path ? open(*log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666) : -1;
    if (log < 0)
        return *log_path && fail_to_write(*log_path, error);
    if (getenv("TRACEMILL_HOME"))
        setenv("TRACEMILL_HOME", queue->home, true);
    queue_close(queue);
    *pid = fork();
    if (*pid == 0) {
        int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
        setsid();
        dup2(nothing, STDIN_FILENO);
        dup2(log, STDOUT_FILENO);
        dup2(log, STDERR_FILENO);
        close(nothing);
    }
    close(log);
    if (*pid < 0 || (*pid == 0 && chdir("/") != 0))
        return fail_errno(error, ERROR_FAILED, "cannot start a worker in the background");
    return *pid > 0 || queue_open(queue, error);
}

static bool serve(struct queue *queue, const struct worker_config *config, struct reply *reply,
                  struct error *error)
{
    struct worker_outcome outcome;
    say_aside("%s worker %d serves %s with %s and %s", clock_timestamp().text, (int)getpid(),
              queue->home, counted(config->total.cores, "core").text,
              format_size(config->total.memory).text);
    if (!worker_serve(queue, config, &outcome, error))
        return false;
    tell(outcome.signal ? "the worker was stopped" : "no job is left");
    reply->status = outcome.signal ? 128 + outcome.signal : 0;
    reply->document = json_pack(
        "{si ss sI sI}", "schema", RESULT_SCHEMA, "status", outcome.signal ? "stopped" : "done",
        "jobs_done", (json_int_t)outcome.done, "jobs_failed", (json_int_t)outcome.failed);
    return true;
}

bool command_worker(const struct request *request, struct reply *reply, struct error *error)
{
    struct worker_config config;
    struct queue queue = {0};
    char *log = NULL;
    pid_t pid = 0;
    const int lock = configure(&config, request, error) && queue_open(&queue, error)
                         ? queue_lock(&queue, WORKERS_LOCK, error)
                         : -1;
    bool ok = lock >= 0 && (!request->has[FLAG_DETACH] || detach(&queue, &pid, &log, error)) &&
              (pid > 0 || serve(&queue, &config, reply, error));
    if (pid > 0) {
        reply->document = json_pack("{si ss si so}", "schema", RESULT_SCHEMA, "status", "started",
                                    "pid", (int)pid, "log", json_text(log));
        if (!request->has[FLAG_JSON])
            say("The worker is process %d, which `kill` stops. Its log is %s", (int)pid, log);
    }
    if (lock >= 0)
        close(lock);
    free(log);
    queue_close(&queue);
    return ok;
}
