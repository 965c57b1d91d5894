#include "bench/suite.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/home.h"
#include "base/machine.h"
#include "bench/data.h"
#include "commit.h"
#include "queue/job_process.h"
#include "traces/bytes/source.h"

#define BENCH_SCHEMA 1
#define OWN_FOLDER "tracemill-bench" /* inside --data, so that nothing else there is touched */

static const struct bench_group *const groups[] = {
    &analysis_cases, &device_cases, &convert_cases, &capture_cases,
    &key_cases,      &queue_cases,  &server_cases,  &soak_cases,
};

static json_t *describe_case(size_t group, size_t index, const json_t *backend, bool with_suffix)
{
    const struct bench_case *own = &groups[group]->cases[index];
    const char *name = text_of(backend, "name");
    json_t *record = json_pack(
        "{so ss ss ss s[II]}", "case",
        json_sprintf("%s%s%s", own->name, with_suffix ? "-" : "", with_suffix ? name : ""), "group",
        groups[group]->title, "title", own->title, "backend", name, "place", (json_int_t)group,
        (json_int_t)index);
    if (!flag_of(backend, "usable"))
        json_object_set(record, "skipped", json_object_get(backend, "reason"));
    return record;
}

static json_t *list_every_case(const struct suite_options *options)
{
    const json_t *backends = json_object_get(options->devices, "backends");
    json_t *records = json_array();
    for (size_t group = 0; group < COUNT_OF(groups); group++) {
        for (size_t index = 0; index < groups[group]->count; index++) {
            const unsigned wanted = groups[group]->cases[index].backends;
            bool has_best = false;
            for (size_t i = 0; i < json_array_size(backends); i++) {
                const json_t *backend = json_array_get(backends, i);
                const bool is_best = !has_best && flag_of(backend, "usable");
                has_best |= is_best;
                if (is_best || wanted > (options->quick ? ON_EACH_BACKEND : ON_BEST_CPU))
                    json_array_append_new(
                        records, describe_case(group, index, backend, wanted != ON_BEST_CPU));
            }
        }
    }
    return records;
}

json_t *suite_list(const struct suite_options *options, struct error *error)
{
    json_t *records = list_every_case(options);
    json_t *chosen = json_array();
    json_t *unmatched = json_object();
    for (size_t j = 0; j < options->only.count; j++)
        json_object_set_new_nocheck(unmatched, options->only.items[j], json_null());
    for (size_t i = 0; i < json_array_size(records); i++) {
        bool is_wanted = options->only.count == 0;
        for (size_t j = 0; j < options->only.count; j++) {
            if (text_starts_with(text_of(json_array_get(records, i), "case"),
                                 options->only.items[j])) {
                json_object_del(unmatched, options->only.items[j]);
                is_wanted = true;
            }
        }
        if (is_wanted)
            json_array_append(chosen, json_array_get(records, i));
    }
    if (json_object_size(unmatched)) {
        error_set(
            error, ERROR_INPUT, NULL,
            "--only: no case's name starts with \"%.60s\"; `tracemill bench list%s` shows them",
            json_object_iter_key(json_object_iter(unmatched)), options->quick ? " --quick" : "");
        json_decref(chosen);
        chosen = NULL;
    }
    json_decref(unmatched);
    json_decref(records);
    return chosen;
}

struct suite {
    const struct suite_options *options;
    struct monitor *monitor;
    char *program, *folder, *data;
    const char *kept; /* what the data folder holds */
};

_Noreturn static void become_case(const struct suite *suite, const struct bench_case *own,
                                  json_t *record, int reply)
{
    static const int stops[] = {SIGINT, SIGTERM, SIGHUP};
    struct bench bench = {suite->program,
                          text_of(record, "backend"),
                          own->setup,
                          suite->options->quick,
                          suite->options->repeats,
                          record,
                          reply};
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (size_t i = 0; i < COUNT_OF(stops); i++)
        signal(stops[i], SIG_DFL);
    if (chdir(suite->data) != 0 || setenv("TRACEMILL_HOME", "../home", 1) != 0)
        bench_fail(&bench, "cannot enter the data folder");
    own->run(&bench);
    bench_end(&bench);
}

/* Updates the record with what the case sends. */
static bool run_case(struct suite *suite, const struct bench_case *own, json_t *record,
                     struct error *error)
{
    if (!suite->options->data && strcmp(suite->kept, own->data) != 0)
        remove_all(suite->data);
    suite->kept = own->data;
    int ends[2];
    if (!make_folders(suite->data, error) ||
        (pipe2(ends, O_CLOEXEC) != 0 && !fail_errno(error, ERROR_FAILED, "cannot make a pipe")))
        return false;
    const pid_t pid = fork();
    if (pid == 0)
        become_case(suite, own, record, ends[1]);
    close(ends[1]);
    bool ok = pid > 0 || fail_errno(error, ERROR_FAILED, "cannot start a process");
    while (ok && poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 200) <= 0)
        ok = monitor_check(suite->monitor, error);
    json_t *reply = ok ? json_loadfd(ends[0], 0, NULL) : NULL;
    int status = 0;
    if (pid > 0 && !ok)
        kill(pid, SIGKILL);
    if (pid > 0)
        waitpid(pid, &status, 0);
    close(ends[0]);
    if (json_object_update(record, reply) != 0)
        json_object_set_new(record, "failed",
                            json_sprintf("it crashed with signal %d", WTERMSIG(status)));
    json_decref(reply);
    return ok && monitor_check(suite->monitor, error);
}

static bool open_folders(struct suite *suite, struct error *error)
{
    const char *given = suite->options->data;
    char *cache = given ? NULL : home_folder(HOME_CACHE, error);
    suite->folder = given ? path_join(given, OWN_FOLDER, error)
                    : cache
                        ? text_format(error, "%s/" OWN_FOLDER "-%s", cache, make_unique_name().text)
                        : NULL;
    free(cache);
    suite->data = suite->folder ? path_join(suite->folder, "data", error) : NULL;
    return suite->data && check_folder_writable(suite->data, NULL, error);
}

static json_t *begin_document(const struct suite_options *options)
{
    json_t *machine = machine_describe();
    json_t *devices = json_array();
    const json_t *listed = json_object_get(json_object_get(options->devices, "opencl"), "devices");
    for (size_t i = 0; i < json_array_size(listed); i++) {
        const json_t *device = json_array_get(listed, i);
        json_array_append_new(devices, json_pack("{ss ss ss}", "type", text_of(device, "type"),
                                                 "name", text_of(device, "name"), "driver",
                                                 text_of(device, "driver")));
    }
    json_object_del(machine, "host"); /* a run may be published */
    json_object_set_new(machine, "devices", devices);
    return json_pack("{si ss ss ss? so sb sb sI}", "schema", BENCH_SCHEMA, "date",
                     clock_timestamp().text, "version", TRACEMILL_VERSION, "commit",
                     *TRACEMILL_COMMIT ? TRACEMILL_COMMIT : NULL, "machine", machine, "quick",
                     options->quick, "complete", suite_is_complete(options), "repeats",
                     (json_int_t)options->repeats);
}

json_t *suite_run(const struct suite_options *options, struct monitor *monitor, struct error *error)
{
    struct suite suite = {options, monitor, own_program(error), NULL, NULL, ""};
    json_t *run = begin_document(options);
    json_t *records = suite.program ? suite_list(options, error) : NULL;
    json_object_set_new(run, "cases", records);
    bool ok = records && open_folders(&suite, error);
    for (size_t i = 0; ok && i < json_array_size(records); i++) {
        json_t *record = json_array_get(records, i);
        const struct range place = range_of(record, "place");
        json_object_del(record, "place");
        ok = json_object_get(record, "skipped") ||
             run_case(&suite, &groups[place.begin]->cases[place.end], record, error);
        if (ok)
            options->show(record);
    }
    if (!options->data && suite.folder)
        remove_all(suite.folder);
    free(suite.data);
    free(suite.folder);
    free(suite.program);
    if (ok)
        return run;
    json_decref(run);
    return NULL;
}

json_t *suite_read(const char *path, struct error *error)
{
    struct source *source = source_open_file(path, error);
    if (!source)
        return NULL;
    source_close(source);
    json_t *run = json_load_file(path, 0, NULL);
    const char *date = text_of(run, "date");
    if (count_of(run, "schema") == BENCH_SCHEMA && json_is_array(json_object_get(run, "cases")) &&
        *date && strspn(date, "0123456789-T:+Z") == strlen(date))
        return run;
    error_set(error, ERROR_INPUT, NULL, "%s: %s; name a file that `tracemill bench` wrote", path,
              run ? "this is no benchmark of a known format" : "this is not JSON");
    json_decref(run);
    return NULL;
}

/* The first name for the run that no other run of the same second has. */
static char *choose_path(const json_t *run, const char *folder, struct error *error)
{
    char name[64] = "";
    for (const char *date = text_of(run, "date"); *date; date++)
        text_append(name, sizeof name, "%.*s", *date != ':', date);
    for (unsigned number = 1;; number++) {
        char *path = number == 1 ? text_format(error, "%s/%s.json", folder, name)
                                 : text_format(error, "%s/%s_%u.json", folder, name, number);
        if (!path || !path_exists(path))
            return path;
        json_t *earlier = json_load_file(path, 0, NULL);
        const bool is_same = json_equal(earlier, run);
        json_decref(earlier);
        if (is_same)
            return path;
        free(path);
    }
}

char *suite_save(const json_t *run, const char *folder, struct error *error)
{
    char *path = choose_path(run, folder, error);
    char *text = json_dumps(run, JSON_INDENT(1) | JSON_REAL_PRECISION(4));
    const bool ok = path && (text || fail_run(error, "out of memory")) &&
                    (path_exists(path) || (make_folders(folder, error) &&
                                           write_new_file(path, text, strlen(text), error)));
    free(text);
    if (ok)
        return path;
    free(path);
    return NULL;
}
