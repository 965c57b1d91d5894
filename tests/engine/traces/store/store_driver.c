/* Writes stores of the test pattern for test_store_*.py, in the working folder.
 *
 *   store_driver write SAMPLES COMPRESSION SCRIPT         runs the script on s.h5
 *   store_driver sweep SAMPLES COMPRESSION SCRIPT FAULT   once for each call that can go wrong
 *   store_driver watch SAMPLES COMPRESSION SCRIPT         while another process keeps reading
 *
 * In a script a number appends so many traces, n notes their total in the run's record, c commits
 * and x closes. The store opens as needed, and a script that ends without x leaves it as a kill
 * would. The word ! starts a sweep's faults.
 */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "faults.h"
#include "pattern.h"

#define STORE "s.h5"
#define COPY "copy.h5"
/* More than a repair makes. The sweep breaks its first repair at each of them in turn. */
#define REPAIR_CALLS 59
/* The sanitizers make each point four times as slow, and the plain build visits them all. */
#ifdef __SANITIZE_ADDRESS__
#define CALL_STEP 5
#else
#define CALL_STEP 1
#endif

struct plan {
    struct store_layout layout;
    struct pool *pool;
    const char *script, *fault;
    long call;
    volatile uint64_t *committed; /* shared with the child */
};

static struct error error;

static void require(bool ok, const char *step)
{
    if (ok)
        return;
    fprintf(stderr, "%s: %s\n", step, error.message);
    _exit(1);
}

static bool run_step(const struct plan *plan, struct store_writer **writer, const char *step)
{
    if (*step == '!') {
        faults_arm(plan->fault, plan->call);
        return true;
    }
    if (!*writer && !(*writer = store_writer_open(STORE, &plan->layout, NULL, plan->pool, &error)))
        return false;
    if (*step == 'n') {
        json_t *note = json_pack("{sI}", "noted", (json_int_t)store_writer_count(*writer));
        bool ok = store_writer_amend(*writer, note, true, &error);
        json_decref(note);
        return ok;
    }
    if (*step == 'x') {
        uint64_t count = store_writer_count(*writer);
        bool ok = store_writer_close(*writer, &error);
        *writer = NULL;
        *plan->committed = ok ? count : *plan->committed;
        return ok;
    }
    bool ok = *step == 'c'
                  ? store_writer_commit(*writer, &error)
                  : pattern_append(*writer, &plan->layout, strtoull(step, NULL, 10), &error);
    *plan->committed = store_writer_committed(*writer);
    return ok;
}

static bool run_script(const struct plan *plan)
{
    struct store_writer *writer = NULL;
    for (const char *step = plan->script; *step; step += strspn(step, " ")) {
        if (!run_step(plan, &writer, step)) {
            require(!writer || store_writer_close(writer, &error), "closing after a failure");
            return false;
        }
        step += strcspn(step, " ");
    }
    return true;
}

static bool repair(void)
{
    bool changed = false;
    return store_repair(STORE, &changed, &(struct monitor){0}, &error);
}

static bool run_faulty_repair(const struct plan *plan)
{
    faults_arm(plan->fault, 1 + plan->call % REPAIR_CALLS);
    return repair();
}

static pid_t start_child(bool (*work)(const struct plan *), const struct plan *plan)
{
    pid_t child = fork();
    if (child == 0) {
        bool finished = work(plan);
        require(finished || strstr(error.message, "No space left"), "an unexpected failure");
        _exit(finished ? 0 : 3);
    }
    require(child > 0, "fork");
    return child;
}

static bool finishes(pid_t child)
{
    int status = 0;
    waitpid(child, &status, 0);
    require(WIFSIGNALED(status) ? WTERMSIG(status) == SIGKILL
                                : WEXITSTATUS(status) == 0 || WEXITSTATUS(status) == 3,
            "the child went wrong");
    return status == 0;
}

static uint64_t check(const char *path, uint64_t at_least, const char *step)
{
    uint64_t traces = 0;
    require(pattern_check_store(path, &traces, &error), step);
    require(traces >= at_least ||
                fail_run(&error, "%" PRIu64 " of %" PRIu64 " traces", traces, at_least),
            step);
    return traces;
}

static void copy_file(const char *from, const char *to)
{
    uint64_t size = 0;
    int descriptor = open_input_file(from, &size, &error);
    if (descriptor < 0)
        return;
    void *content = allocate(size, 1, &error);
    require(content && read_at(descriptor, content, size, 0, from, &error) &&
                write_new_file(to, content, size, &error),
            "copying");
    free(content);
    close(descriptor);
}

/* Leaves the repaired store as CALL.h5, and prints that name and its number of traces. */
static void recover(const struct plan *plan)
{
    uint64_t traces = check(STORE, *plan->committed, "reading at once");
    copy_file(STORE, COPY);
    copy_file(STORE ".journal", COPY ".journal");
    require(pattern_capture(COPY, &plan->layout, 3, plan->pool, &error), "continuing");
    check(COPY, traces + 3, "reading the continued store");
    unlink(COPY);

    bool repaired = finishes(start_child(run_faulty_repair, plan));
    require(repaired || plan->call % REPAIR_CALLS + 1 < REPAIR_CALLS, "REPAIR_CALLS is too low");
    check(STORE, traces, "reading after a broken repair");
    require(repair(), "repairing");
    check(STORE, traces, "reading after the repair");

    char name[32] = "";
    text_append(name, sizeof name, "%ld.h5", plan->call);
    require(rename_without_replacing(STORE, name, &error), "renaming");
    printf("%s %" PRIu64 "\n", name, traces);
    fflush(stdout);
}

static void sweep(struct plan *plan)
{
    for (bool finished = false; !finished;) {
        plan->call += CALL_STEP;
        *plan->committed = 0;
        finished = finishes(start_child(run_script, plan));
        if (path_exists(STORE) || *plan->committed)
            recover(plan);
    }
}

static void watch(const struct plan *plan)
{
    require(pattern_capture(STORE, &plan->layout, 0, plan->pool, &error), "creating");
    pid_t child = start_child(run_script, plan);
    uint64_t traces = 0;
    for (siginfo_t ended = {0}; !ended.si_pid;) {
        waitid(P_PID, (id_t)child, &ended, WEXITED | WNOHANG | WNOWAIT);
        traces = check(STORE, max_u64(traces, *plan->committed), "reading a live store");
        printf("%" PRIu64 "\n", traces);
    }
    require(finishes(child), "writing");
}

int main(int count, char **words)
{
    require(count >= 5, "too few arguments");
    struct plan plan = {
        .layout = pattern_layout(strtoull(words[2], NULL, 10),
                                 (enum compression)strtol(words[3], NULL, 10)),
        .pool = pool_create(1, &error),
        .script = words[4],
        .fault = words[5],
        .committed =
            mmap(NULL, sizeof(uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0),
    };
    require(plan.pool && plan.committed != MAP_FAILED, "starting");
    if (strcmp(words[1], "sweep") == 0)
        sweep(&plan);
    else if (strcmp(words[1], "watch") == 0)
        watch(&plan);
    else
        require(finishes(start_child(run_script, &plan)), "writing");
    pool_destroy(plan.pool);
    return 0;
}
