#include "queue/worker.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "queue/job_process.h"

/* Dead workers, pauses that end and other machines send no word. */
#define IDLE_MILLISECONDS 2000
#define BUSY_MILLISECONDS 500
#define ECHO_SECONDS 0.1 /* `timeout` and a closing terminal send their one signal twice */

struct worker {
    struct queue *queue;
    const struct worker_config *config;
    struct worker_outcome *outcome;
    char *program;
    int signals, wakes;
    double signalled_at;
    bool gives_up, any_left;
    struct job_process *processes;
    size_t process_count;
    char trouble[sizeof((struct error *)0)->message]; /* the last that was told */
};

PRINTF_LIKE(2) static void tell(const struct worker *worker, const char *format, ...)
{
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    worker->config->tell(line);
}

/* A full disk passes. The worker says so once, and keeps trying. */
static void tell_trouble(struct worker *worker, const char *message)
{
    if (strcmp(worker->trouble, message) != 0)
        tell(worker, "warning: %s", message);
    snprintf(worker->trouble, sizeof worker->trouble, "%s", message);
}

static bool settle(struct worker *worker, struct job_process *process)
{
    struct error error;
    const char *state = "";
    const uint64_t id = count_of(process->row, "id");
    if (!queue_settle(worker->queue, id, &process->exit, &state, &error)) {
        tell_trouble(worker, error.message);
        return worker->outcome->signal != 0; /* the next worker finds out how it ended */
    }
    worker->outcome->done += strcmp(state, "done") == 0;
    worker->outcome->failed += strcmp(state, "failed") == 0;
    const bool has_reason = process->exit.kind == EXIT_FAILED || process->exit.kind == EXIT_CRASHED;
    tell(worker, "job %" PRIu64 " is %s%s%s", id, strcmp(state, "queued") ? state : "queued again",
         has_reason ? ": " : "", has_reason ? process->exit.reason : "");
    return true;
}

static void collect_ended(struct worker *worker)
{
    size_t kept = 0;
    for (size_t i = 0; i < worker->process_count; i++) {
        struct job_process *process = &worker->processes[i];
        job_process_check(process, worker->queue);
        if (process->pid || !settle(worker, process))
            worker->processes[kept++] = *process;
        else
            job_process_close(process);
    }
    if (kept < worker->process_count)
        queue_wake(worker->queue);
    worker->process_count = kept;
    struct warnings *warnings = &worker->queue->warnings;
    for (size_t i = 0; i < warnings->count; i++)
        tell_trouble(worker, warnings->messages[i]);
    warnings_free(warnings);
}

static void stop_unwanted(struct worker *worker)
{
    struct error ignored; /* it asks again soon */
    json_t *rows = queue_select(worker->queue, &ignored,
                                "SELECT id FROM jobs WHERE state = 'running' AND cancelling", "");
    for (size_t i = 0; i < worker->process_count; i++) {
        struct job_process *process = &worker->processes[i];
        bool stops = worker->outcome->signal != 0;
        for (size_t j = 0; j < json_array_size(rows); j++)
            stops |= count_of(json_array_get(rows, j), "id") == count_of(process->row, "id");
        if (process->pid && (worker->gives_up || (stops && !process->told_to_stop)))
            kill(process->pid, worker->gives_up ? SIGKILL : SIGTERM);
        process->told_to_stop |= stops;
    }
    json_decref(rows);
}

static bool start_next(struct worker *worker)
{
    struct error error;
    struct claim claim;
    struct job_process *room =
        reallocate(worker->processes, worker->process_count + 1, sizeof *room, &error);
    worker->processes = room ? room : worker->processes;
    if (!room || !queue_claim(worker->queue, worker->config->total, &claim, &error)) {
        tell_trouble(worker, error.message);
        return false;
    }
    worker->any_left = claim.any_left;
    if (!claim.row)
        return false;
    struct job_process *process = &room[worker->process_count++];
    *process =
        job_process_start(worker->queue, worker->program, &claim, worker->config->total.cores);
    worker->trouble[0] = '\0';
    tell(worker, "job %" PRIu64 " (%s) starts as process %d", count_of(claim.row, "id"),
         text_of(claim.row, "name"), (int)process->pid);
    return true;
}

static void await_event(struct worker *worker)
{
    struct pollfd sources[] = {{worker->signals, POLLIN, 0}, {worker->wakes, POLLIN, 0}};
    poll(sources, COUNT_OF(sources), worker->any_left ? BUSY_MILLISECONDS : IDLE_MILLISECONDS);
    char events[4096];
    while (worker->wakes >= 0 && read(worker->wakes, events, sizeof events) > 0)
        continue;
    struct signalfd_siginfo signal;
    while (read(worker->signals, &signal, sizeof signal) > 0) {
        if (signal.ssi_signo == SIGCHLD)
            continue;
        if (!worker->outcome->signal) {
            worker->outcome->signal = (int)signal.ssi_signo;
            worker->signalled_at = clock_seconds();
        }
        worker->gives_up |= clock_seconds() - worker->signalled_at > ECHO_SECONDS;
    }
}

/* Without inotify, which has a limit for each user, the worker is merely slower to notice. */
static bool listen_for_events(struct worker *worker, struct error *error)
{
    sigset_t wanted;
    struct sigaction hang_up;
    sigaction(SIGHUP, NULL, &hang_up);
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    sigaddset(&wanted, SIGINT);
    sigaddset(&wanted, SIGTERM);
    if (hang_up.sa_handler != SIG_IGN)
        sigaddset(&wanted, SIGHUP);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    worker->signals = signalfd(-1, &wanted, SFD_NONBLOCK | SFD_CLOEXEC);
    if (worker->signals < 0)
        return fail_errno(error, ERROR_FAILED, "cannot wait for signals");
    queue_wake(worker->queue);
    char *path = path_join(worker->queue->home, WAKE_NAME, error);
    worker->wakes = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (path && inotify_add_watch(worker->wakes, path, IN_CLOSE_WRITE) < 0)
        tell(worker, "warning: cannot watch %s, so jobs may start two seconds late", path);
    const bool ok = path != NULL;
    free(path);
    return ok;
}

bool worker_serve(struct queue *queue, const struct worker_config *config,
                  struct worker_outcome *outcome, struct error *error)
{
    *outcome = (struct worker_outcome){0};
    struct worker worker = {.queue = queue,
                            .config = config,
                            .outcome = outcome,
                            .program = own_program(error),
                            .signals = -1,
                            .wakes = -1,
                            .any_left = true};
    const bool ok = worker.program && listen_for_events(&worker, error);
    while (ok) {
        collect_ended(&worker);
        if (worker.process_count)
            stop_unwanted(&worker);
        while (!outcome->signal && start_next(&worker))
            continue;
        if (!worker.process_count && (outcome->signal || (config->drains && !worker.any_left)))
            break;
        await_event(&worker);
    }
    close(worker.signals);
    close(worker.wakes);
    free(worker.processes);
    free(worker.program);
    return ok;
}
