#include "run/output.h"

#include <ctype.h>
#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "report/report.h"
#include "spec/paths.h"

#define RUNS_NAME "runs"
#define STAGING_NAME ".tracemill-staging"
#define LEAVING_NAME ".tracemill-leaving" /* earlier results, on their way to runs/ */
#define MAX_OUTPUT_PATH (PATH_MAX - 2 * NAME_MAX)

/* By value, to stand among arguments. output_check leaves room for two more parts. */
struct path {
    char text[PATH_MAX];
};

static struct path inside(const char *folder, const char *name)
{
    struct path path = {""};
    text_append(path.text, sizeof path.text, "%s/%s", folder, name);
    return path;
}

/* The names of the files that this job will publish, in a new array. */
static json_t *list_own_files(const struct job *job)
{
    json_t *names = json_pack("[s, s, s]", RESULT_NAME, JOB_NAME, REPORT_NAME);
    if (job->filter.reject > 0)
        json_array_append_new(names, json_string("filter.npz"));
    if (job->align.given)
        json_array_append_new(names, json_string("align.npz"));
    for (size_t i = 0; i < job->analysis_count; i++)
        json_array_append_new(names, json_sprintf("%s.npz", job->analyses[i].name));
    return names;
}

static bool check_not_used(const struct job *job, const char *path, struct error *error)
{
    const char *key = job_key_using(job, path);
    return !key || fail_setting(error, "job.output",
                                "%s is needed for the results, but is also the job's %s; choose "
                                "another output folder",
                                path, key);
}

static bool is_real_folder(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool move(const char *name, const char *from, const char *to, struct error *error)
{
    return rename_without_replacing(inside(from, name).text, inside(to, name).text, error);
}

static int is_entry(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

/* A new, sorted array of names. */
static json_t *list_folder(const char *folder, struct error *error)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_entry, alphasort);
    if (count < 0) {
        error_set_errno(error, ERROR_FAILED, "%s: cannot list the folder", folder);
        return NULL;
    }
    json_t *names = json_array();
    for (int i = 0; i < count; i++) {
        json_array_append_new(names, json_string_nocheck(entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return names;
}

/* Whether `path` is `place` or lies anywhere below it. Neither need exist. */
static bool lies_within(const char *path, const char *place)
{
    struct error ignored;
    char *above = path_absolute(path, &ignored);
    bool within = false;
    for (char *end = above ? strchr(above, '\0') : NULL; !within && end != above;
         end = strrchr(above, '/')) {
        *end = '\0';
        within = is_same_place(above, place);
    }
    free(above);
    return within;
}

static const char *key_reading_within(const struct job *job, const char *place)
{
    struct error ignored;
    const char *key = job_key_reading(job, place);
    json_t *names = is_real_folder(place) ? list_folder(place, &ignored) : NULL;
    for (size_t i = 0; !key && i < json_array_size(names); i++) {
        char *path = path_join(place, json_string_value(json_array_get(names, i)), &ignored);
        key = path ? key_reading_within(job, path) : NULL;
        free(path);
    }
    json_decref(names);
    return key;
}

static const char *key_using_within(const struct job *job, const char *place)
{
    for (size_t i = 0; i < job->export_count; i++)
        if (lies_within(job->exports[i].path, place))
            return "export.path";
    bool captures = job->has_capture && lies_within(job->capture.path, place);
    return captures ? "capture.path" : key_reading_within(job, place);
}

static bool check_hidden_entries(const struct job *job, struct error *error)
{
    static const char *const names[] = {STAGING_NAME, LEAVING_NAME, LOCK_NAME};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct path entry = inside(job->output, names[i]);
        const char *key = key_using_within(job, entry.text);
        if (key)
            return fail_setting(error, key,
                                "a run moves or removes %s with all that it holds; choose a place "
                                "outside it for %s",
                                entry.text, key);
    }
    return true;
}

bool output_check(const struct job *job, struct error *error)
{
    if (strlen(job->output) > MAX_OUTPUT_PATH)
        return fail_setting(error, "job.output", "the path is over %d bytes; use a shorter one",
                            MAX_OUTPUT_PATH);
    struct path runs = inside(job->output, RUNS_NAME);
    bool ok = check_folder_writable(job->output, "job.output", error) &&
              check_folder_writable(runs.text, "job.output", error) &&
              check_hidden_entries(job, error) &&
              (path_exists(job->output) || check_not_used(job, job->output, error)) &&
              (path_exists(runs.text) || check_not_used(job, runs.text, error));
    json_t *names = list_own_files(job);
    for (size_t i = 0; ok && i < json_array_size(names); i++)
        ok = check_not_used(
            job, inside(job->output, json_string_value(json_array_get(names, i))).text, error);
    json_decref(names);
    return ok;
}

bool output_discard(struct output *output, struct error *error)
{
    unlink(inside(output->staging, RESULT_NAME).text); /* first, since it vouches for the rest */
    json_t *names = list_folder(output->staging, error);
    bool ok = names != NULL;
    for (size_t i = 0; ok && i < json_array_size(names); i++) {
        struct path path = inside(output->staging, json_string_value(json_array_get(names, i)));
        ok = check_not_used(output->job, path.text, error) &&
             (unlink(path.text) == 0 ||
              fail_errno(error, ERROR_FAILED, "%s: cannot remove it", path.text));
    }
    json_decref(names);
    return ok;
}

static bool move_staged_up(struct output *output, struct error *error)
{
    const char *folder = output->job->output;
    json_t *names = list_folder(output->staging, error);
    bool ok = names != NULL;
    for (size_t i = 0; ok && i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (name[0] != '.' && strcmp(name, RESULT_NAME) != 0)
            ok = move(name, output->staging, folder, error);
    }
    json_decref(names);
    return ok && sync_folder_of(output->staging, error) &&
           move(RESULT_NAME, output->staging, folder, error) &&
           sync_folder_of(output->staging, error);
}

/* After the run's start, as runs/2026-01-31T120000Z, with -2 and so on where that is taken. */
static struct path place_under_runs(const char *folder, const json_t *result, unsigned number)
{
    struct short_text now = clock_timestamp();
    const char *started = json_string_value(json_object_get(result, "started"));
    if (!started || strlen(started) != strlen(now.text) || !isdigit((unsigned char)*started))
        started = now.text;
    char stamp[sizeof now.text] = "";
    for (; *started; started++)
        if (isalnum((unsigned char)*started) || *started == '-')
            text_append(stamp, sizeof stamp, "%c", *started);

    struct path place = inside(inside(folder, RUNS_NAME).text, stamp);
    if (number > 1)
        text_append(place.text, sizeof place.text, "-%u", number);
    return place;
}

json_t *output_read_result(const char *folder)
{
    return json_load_file(inside(folder, RESULT_NAME).text, 0, NULL);
}

json_t *output_locate_run(const json_t *record)
{
    const char *folder = text_of(record, "output");
    for (unsigned number = 0;; number++) {
        const struct path place =
            number ? place_under_runs(folder, record, number) : inside(folder, "");
        if (!path_exists(place.text))
            return json_null();
        json_t *result = output_read_result(place.text);
        const bool is_it =
            json_equal(json_object_get(result, "run"), json_object_get(record, "run"));
        json_decref(result);
        if (is_it)
            return json_text(inside(number ? place.text : folder, RESULT_NAME).text);
    }
}

static bool file_under_runs(const char *folder, const json_t *result, struct error *error)
{
    struct path place = place_under_runs(folder, result, 1);
    for (unsigned number = 2; path_exists(place.text); number++)
        place = place_under_runs(folder, result, number);
    return make_folders(inside(folder, RUNS_NAME).text, error) &&
           rename_without_replacing(inside(folder, LEAVING_NAME).text, place.text, error) &&
           sync_folder_of(place.text, error);
}

static bool is_movable(const struct job *job, const char *name)
{
    if (!name || name[0] == '\0' || name[0] == '.' || strchr(name, '/') ||
        strcmp(name, RUNS_NAME) == 0)
        return false;
    struct path path = inside(job->output, name);
    return path_exists(path.text) && !job_key_using(job, path.text);
}

/* The first step in moving the earlier results, and the only one that can be taken back. */
bool output_set_aside(struct output *output, struct error *error)
{
    const char *folder = output->job->output;
    struct path leaving = inside(folder, LEAVING_NAME);
    if (!path_exists(inside(folder, RESULT_NAME).text))
        return true;
    output->result_set_aside =
        make_folders(leaving.text, error) && move(RESULT_NAME, folder, leaving.text, error);
    return output->result_set_aside && sync_folder_of(leaving.text, error);
}

/* Moves the files that the old result.json lists, and any that hold a name which this run needs. */
static bool finish_leaving(const struct job *job, struct error *error)
{
    struct path leaving = inside(job->output, LEAVING_NAME);
    json_t *result = output_read_result(leaving.text);
    json_t *names = list_own_files(job);
    json_array_extend(names, json_object_get(result, "files"));
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        ok = !is_movable(job, name) || move(name, job->output, leaving.text, error);
    }
    ok = ok && file_under_runs(job->output, result, error);
    json_decref(names);
    json_decref(result);
    return ok;
}

static bool move_earlier_results(const struct job *job, struct error *error)
{
    struct path leaving = inside(job->output, LEAVING_NAME);
    json_t *names = list_own_files(job);
    bool any = path_exists(leaving.text);
    for (size_t i = 0; i < json_array_size(names); i++)
        any |= is_movable(job, json_string_value(json_array_get(names, i)));
    json_decref(names);
    return !any || (make_folders(leaving.text, error) && finish_leaving(job, error));
}

/* A killed run's staged files are complete if their result.json is among them. */
static bool recover_staging(struct output *output, struct error *error)
{
    if (!make_folders(output->staging, error))
        return false;
    if (!is_real_folder(output->staging))
        return fail_input(error, "%s: this is a link; remove it", output->staging);
    return (!path_exists(inside(output->staging, RESULT_NAME).text) ||
            move_staged_up(output, error)) &&
           output_discard(output, error);
}

bool output_open(struct output *output, const struct job *job, struct error *error)
{
    output->job = job;
    output->nearest_existing = path_nearest_existing(job->output, error);
    if (!output->nearest_existing || !make_folders(job->output, error) ||
        !folder_lock_take(&output->lock, job->output, error))
        return false;
    output->staging = path_join(job->output, STAGING_NAME, error);
    return output->staging && recover_staging(output, error);
}

static void remove_new_folders(const struct output *output)
{
    struct path folder = inside(output->job->output, "");
    for (char *end = strrchr(folder.text, '/'); end; end = strrchr(folder.text, '/')) {
        *end = '\0';
        if (strcmp(folder.text, output->nearest_existing) == 0)
            return;
        rmdir(folder.text);
    }
}

bool output_withdraw(struct output *output, struct error *error)
{
    const char *folder = output->job->output;
    struct path leaving = inside(folder, LEAVING_NAME);
    if (!output_discard(output, error) ||
        (output->result_set_aside && !move(RESULT_NAME, leaving.text, folder, error)))
        return false;
    rmdir(leaving.text);
    rmdir(output->staging);
    folder_lock_release(&output->lock);
    remove_new_folders(output);
    free(output->staging);
    output->staging = NULL; /* the name may be the next job's by now */
    return true;
}

/* Takes over `text`, which is NULL if making it failed. */
static bool stage_text(struct output *output, const char *name, char *text, struct error *error)
{
    bool ok = text && write_new_file(inside(output->staging, name).text, text, strlen(text), error);
    free(text);
    return ok;
}

static char *write_json(const json_t *document, struct error *error)
{
    char *bare = json_dumps(document, JSON_INDENT(1));
    if (!bare)
        error_set(error, ERROR_FAILED, NULL, "out of memory");
    char *text = bare ? text_format(error, "%s\n", bare) : NULL;
    free(bare);
    return text;
}

/* The numbers are worth more than their picture, so a failure is only a warning. */
static void stage_report(struct output *output, json_t *result, const char *job_text)
{
    struct error error;
    if (stage_text(output, REPORT_NAME, report_draw(result, output->staging, job_text, &error),
                   &error))
        return;
    error_prefix(&error, "there is no " REPORT_NAME " until `tracemill report` draws it");
    json_array_append_new(json_object_get(result, "warnings"), json_text(error.message));
}

bool output_publish(struct output *output, json_t *result, struct error *error)
{
    char *job_text =
        move_earlier_results(output->job, error) ? job_to_ini(output->job, error) : NULL;
    if (job_text)
        stage_report(output, result, job_text);
    if (!stage_text(output, JOB_NAME, job_text, error))
        return false;
    json_t *names = list_folder(output->staging, error);
    return names &&
           (json_object_set_new(result, "files", names) == 0 || fail_run(error, "out of memory")) &&
           stage_text(output, RESULT_NAME, write_json(result, error), error) &&
           move_staged_up(output, error);
}

void output_close(struct output *output)
{
    if (output->staging)
        rmdir(output->staging);
    free(output->staging);
    free(output->nearest_existing);
    folder_lock_release(&output->lock);
    *output = (struct output){0};
}
