#include "bench/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"

#define OUTPUT_NAME "stdout.txt"
#define MESSAGES_NAME "stderr.txt"

/* A child's peak memory starts from what this process holds, which is therefore kept small. */
static struct process spawn(struct bench *bench, const char *const *arguments, const int *streams)
{
    size_t count = 0;
    while (arguments[count])
        count++;
    struct error error;
    const char **words = allocate(count + 2, sizeof *words, &error);
    bench_require(bench, words, &error);
    words[0] = bench->program;
    memcpy(words + 1, arguments, count * sizeof *words);
    struct process process = {.start = clock_seconds(), .command = arguments[0], .pid = fork()};
    if (process.pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (int i = 0; i < 3; i++)
            dup2(streams[i], i);
        execv(words[0], (char *const *)words);
        _exit(127);
    }
    free(words);
    for (int i = 0; i < 3; i++)
        close(streams[i]);
    if (process.pid < 0)
        bench_fail(bench, "cannot start a process");
    return process;
}

static int open_afresh(const char *name)
{
    unlink(name); /* one that still runs keeps its own */
    return open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
}

struct process process_start(struct bench *bench, const char *const *arguments)
{
    return spawn(bench, arguments,
                 (int[]){open("/dev/null", O_RDONLY | O_CLOEXEC), open_afresh(OUTPUT_NAME),
                         open_afresh(MESSAGES_NAME)});
}

struct process process_start_talking(struct bench *bench, const char *const *arguments)
{
    int to[2];
    int from[2];
    if (pipe2(to, O_CLOEXEC) != 0 || pipe2(from, O_CLOEXEC) != 0)
        bench_fail(bench, "cannot make a pipe");
    struct process process =
        spawn(bench, arguments, (int[]){to[0], from[1], fcntl(from[1], F_DUPFD_CLOEXEC, 0)});
    process.input = fdopen(to[1], "w");
    process.output = fdopen(from[0], "r");
    return process;
}

static struct usage wait_for(struct bench *bench, struct process *process, int signal)
{
    int status = 0;
    struct rusage usage = {0};
    wait4(process->pid, &status, 0, &usage);
    const double seconds = clock_seconds() - process->start;
    if (status == 0 || (signal && WIFEXITED(status) && WEXITSTATUS(status) == 128 + signal))
        return (struct usage){seconds, (double)usage.ru_maxrss / 1024};
    char line[512] = "";
    FILE *messages = process->output ? process->output : fopen(MESSAGES_NAME, "re");
    while (messages && fgets(line, sizeof line, messages))
        line[strcspn(line, "\n")] = '\0';
    bench_fail(bench, "`%s` %s %d. %s", process->command,
               WIFSIGNALED(status) ? "crashed with signal" : "exited with",
               WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status), line);
}

struct usage process_wait(struct bench *bench, struct process *process)
{
    return wait_for(bench, process, 0);
}

void process_stop(struct bench *bench, struct process *process)
{
    kill(process->pid, SIGTERM);
    wait_for(bench, process, SIGTERM);
}

bool process_has_ended(const struct process *process)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)process->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           info.si_pid;
}

const char *process_read_until(struct bench *bench, struct process *process, const char *words)
{
    static char *line;
    static size_t size;
    while (getline(&line, &size, process->output) > 0) {
        if (strstr(line, words))
            return line;
    }
    process_wait(bench, process);
    bench_fail(bench, "`%s` ended early", process->command);
}

static struct short_text path_of(const struct process *process, const char *name)
{
    struct short_text path = {""};
    text_append(path.text, sizeof path.text, "/proc/%d/%s", (int)process->pid, name);
    return path;
}

static double read_number(const struct process *process, const char *name, int place)
{
    char line[256] = "";
    FILE *file = fopen(path_of(process, name).text, "re");
    char *cursor = file ? fgets(line, sizeof line, file) : NULL;
    double value = NAN;
    for (int i = 0; cursor && i <= place; i++)
        value = strtod(cursor, &cursor);
    if (file)
        fclose(file);
    return value;
}

struct footprint process_footprint(const struct process *process)
{
    struct footprint footprint = {
        .resident_mib = read_number(process, "statm", 1) * (double)sysconf(_SC_PAGESIZE) / MIB,
        .cpu_seconds = read_number(process, "schedstat", 0) * 1e-9,
    };
    DIR *descriptors = opendir(path_of(process, "fd").text);
    while (descriptors && readdir(descriptors))
        footprint.descriptors++;
    if (descriptors)
        closedir(descriptors);
    return footprint;
}

struct usage process_run(struct bench *bench, const char *const *arguments)
{
    struct process process = process_start(bench, arguments);
    return process_wait(bench, &process);
}

json_t *process_document(struct bench *bench)
{
    json_t *document = json_load_file(OUTPUT_NAME, 0, NULL);
    if (!document)
        bench_fail(bench, "the program printed no JSON");
    return document;
}

void timings_add(struct timings *timings, struct usage usage)
{
    readings_add(&timings->seconds, usage.seconds);
    readings_add(&timings->peak_mib, usage.peak_mib);
}

void bench_note_timings(struct bench *bench, const struct timings *timings)
{
    struct readings peaks = timings->peak_mib;
    median_of(peaks.of, peaks.count);
    bench_note_scaled(bench, METRIC_SECONDS, &timings->seconds, 1);
    bench_note(bench, METRIC_PEAK_MIB, peaks.of[peaks.count - 1]);
}

void pause_for(double seconds)
{
    const double whole = floor(seconds);
    nanosleep(&(struct timespec){(time_t)whole, (long)((seconds - whole) * 1e9)}, NULL);
}
