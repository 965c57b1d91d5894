#include "queue/job_process.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/machine.h"
#include "queue/entries.h"
#include "run/history.h"
#include "run/run.h"

/* The bundle starts the program through a loader, and names its own script here. */
char *own_program(struct error *error)
{
    const char *given = getenv("TRACEMILL_PROGRAM");
    char *path = realpath(given ? given : "/proc/self/exe", NULL);
    if (!path)
        error_set_errno(error, ERROR_FAILED, "cannot find this program's own file");
    return path;
}

/* If memory runs out, the job should die rather than its worker. If the worker dies, the job saves
 * its state and makes way for the next one. */
_Noreturn static void become_job(char *const *arguments, int log, int lock, pid_t worker)
{
    sigset_t none;
    sigemptyset(&none);
    int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (score >= 0)
        dprintf(score, "500");
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != worker)
        _exit(128 + SIGTERM);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    fcntl(lock, F_SETFD, 0);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execv(arguments[0], arguments);
    dprintf(STDERR_FILENO, "cannot start %s: %s\n", arguments[0], strerror(errno));
    _exit(127);
}

static bool spawn(struct job_process *process, const struct queue *queue, const char *program,
                  struct resources held, uint64_t total_cores, struct error *error)
{
    const json_t *row = process->row;
    const uint64_t id = count_of(row, "id");
    char *copy = queue_job_path(queue, id, JOB_COPY_NAME, error);
    char *progress = queue_job_path(queue, id, PROGRESS_NAME, error);
    char *log_path = queue_job_path(queue, id, LOG_NAME, error);
    char threads[48] = "";
    char device[48] = "";
    const char *arguments[10] = {
        program, "run", copy, "--progress", progress, "--ticket", text_of(row, "ticket")};
    size_t count = 7;
    if (!count_of(row, "threads")) {
        text_append(threads, sizeof threads, "--threads=%" PRIu64,
                    held.cores ? held.cores : divide_up(total_cores, 2));
        arguments[count++] = threads;
    }
    if (count_of(row, "takes_any_gpu") && held.gpus != count_of(row, "gpus")) {
        text_append(device, sizeof device, "--set=job.device=%d", __builtin_ctzll(held.gpus));
        arguments[count++] = device;
    }
    int log = log_path ? open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666) : -1;
    bool ok = copy && progress && log_path && (log >= 0 || fail_to_write(log_path, error));
    if (ok) {
        dprintf(log, "--- attempt %" PRIu64 " on %s at %s\n", count_of(row, "attempts"),
                text_of(row, "host"), clock_timestamp().text);
        const pid_t worker = getpid();
        const pid_t pid = fork();
        if (pid == 0)
            become_job((char *const *)arguments, log, process->lock, worker);
        ok = pid > 0 || fail_errno(error, ERROR_FAILED, "cannot start a process");
        process->pid = ok ? pid : 0;
    }
    if (log >= 0)
        close(log);
    free(log_path);
    free(progress);
    free(copy);
    return ok;
}

struct job_process job_process_start(struct queue *queue, const char *program,
                                     const struct claim *claim, uint64_t total_cores)
{
    struct job_process process = {.row = claim->row,
                                  .lock = claim->lock,
                                  .memory_kills = machine_memory_kills(),
                                  .exit = {EXIT_FAILED, -1, ""}};
    struct error error;
    if (!queue_lay_out(queue, count_of(claim->row, "id"), &error) ||
        !spawn(&process, queue, program, claim->held, total_cores, &error))
        text_append(process.exit.reason, sizeof process.exit.reason, "%s", error.message);
    return process;
}

/* The process had no chance to say so itself. */
static void record_crash(const struct job_process *process, const struct queue *queue,
                         uint64_t peak_bytes)
{
    const json_t *row = process->row;
    struct error ignored; /* the queue has the reason too */
    json_t *result = json_pack(
        "{si ss ss ss so so ss so ss so sI}", "schema", RESULT_SCHEMA, "run",
        make_unique_name().text, "ticket", text_of(row, "ticket"), "started",
        clock_timestamp_of(count_of(row, "started")).text, "name", json_text(text_of(row, "name")),
        "output", json_text(text_of(row, "output")), "status", "failed", "error",
        json_text(process->exit.reason), "version", TRACEMILL_VERSION, "machine",
        machine_describe(), "peak_memory_bytes", (json_int_t)peak_bytes);
    history_append(result, false, &ignored);
    json_decref(result);
    char *path = queue_job_path(queue, count_of(row, "id"), LOG_NAME, &ignored);
    FILE *log = path ? fopen(path, "ae") : NULL;
    if (log) {
        fprintf(log, "--- %s\n", process->exit.reason);
        fclose(log);
    }
    free(path);
}

static void explain_crash(struct job_process *process, int number, uint64_t peak_bytes)
{
    char *reason = process->exit.reason;
    const size_t size = sizeof process->exit.reason;
    if (number == SIGKILL && machine_memory_kills() > process->memory_kills)
        text_append(reason, size,
                    "killed by signal 9 as the machine ran out of memory, while it "
                    "held %s; lower job.memory",
                    format_size(peak_bytes).text);
    else
        text_append(reason, size, "%s by signal %d (%s)",
                    number == SIGKILL ? "killed" : "crashed, ended", number, strsignal(number));
}

void job_process_check(struct job_process *process, const struct queue *queue)
{
    int status = 0;
    struct rusage usage;
    if (!process->pid || wait4(process->pid, &status, WNOHANG, &usage) <= 0)
        return;
    process->pid = 0;
    struct exit *exit = &process->exit;
    exit->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    const int number = exit->status - 128;
    json_t *outcome = queue_read_progress(queue, count_of(process->row, "id"), PROGRESS_NAME);
    if (exit->status == 0 || exit->status == STATUS_EXPECTATION_UNMET) {
        exit->kind = EXIT_DONE;
    } else if (strcmp(text_of(outcome, "status"), "done") == 0) { /* only its log failed */
        *exit = (struct exit){EXIT_DONE, (int)count_of(outcome, "exit_status"), ""};
    } else if (number == SIGTERM || number == SIGINT || number == SIGHUP) {
        exit->kind = EXIT_STOPPED;
    } else if (WIFSIGNALED(status)) {
        exit->kind = EXIT_CRASHED;
        explain_crash(process, number, (uint64_t)usage.ru_maxrss * KIB);
        record_crash(process, queue, (uint64_t)usage.ru_maxrss * KIB);
    } else if (*text_of(outcome, "error")) {
        text_append(exit->reason, sizeof exit->reason, "%s", text_of(outcome, "error"));
    } else {
        text_append(exit->reason, sizeof exit->reason,
                    "it exited with status %d and left no reason; see its log, and whether the "
                    "disk is full",
                    exit->status);
    }
    json_decref(outcome);
}

void job_process_close(struct job_process *process)
{
    close(process->lock);
    json_decref(process->row);
}
