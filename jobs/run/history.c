#include "run/history.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/home.h"
#include "base/memory.h"
#include "base/text.h"
#include "run/output.h"

static json_t *pick(const json_t *object, const char *const *keys)
{
    json_t *picked = json_object();
    for (; *keys; keys++) {
        if (json_object_get(object, *keys))
            json_object_set(picked, *keys, json_object_get(object, *keys));
    }
    return picked;
}

/* Of the entries of the result's `list`, the `key` that is largest in size. */
static void add_largest(json_t *headline, const json_t *result, const char *list, const char *key)
{
    const json_t *entries = json_object_get(result, list);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *value = json_object_get(json_array_get(entries, i), key);
        if (json_is_number(value) &&
            fabs(json_number_value(value)) >= fabs(number_of(headline, key)))
            json_object_set(headline, key, value);
    }
}

static json_t *make_headline(const json_t *result)
{
    static const char *const keys[] = {"kind",        "traces_used", "verdict", "key", "rank_bits",
                                       "convergence", "expect_met",  "mean",    NULL};
    json_t *headline = pick(result, keys);
    add_largest(headline, result, "orders", "peak_t");
    add_largest(headline, result, "bytes", "snr");
    return headline;
}

json_t *result_headlines(const json_t *result)
{
    json_t *headlines = json_object();
    json_t *all = json_object_get(result, "results");
    for (void *at = json_object_iter(all); at; at = json_object_iter_next(all, at))
        json_object_set_new(headlines, json_object_iter_key(at),
                            make_headline(json_object_iter_value(at)));
    return headlines;
}

static json_t *make_record(const json_t *result)
{
    static const char *const keys[] = {
        "schema",  "run",     "ticket",     "started",           "name",    "output", "shard",
        "status",  "error",   "expect_met", "resumed",           "version", "commit", "machine",
        "backend", "seconds", "stages",     "peak_memory_bytes", "job",     NULL};
    static const char *const input_keys[] = {"path",        "format",        "identity",
                                             "dtype",       "traces_stored", "samples_stored",
                                             "traces_used", "samples_used",  NULL};
    static const char *const plan_keys[] = {"threads", "devices", "values_read", NULL};
    const json_t *input = json_object_get(result, "input");
    json_t *record = pick(result, keys);
    json_object_set_new(record, "input",
                        json_is_object(input) ? pick(input, input_keys) : json_null());
    json_object_set_new(record, "plan", pick(json_object_get(result, "plan"), plan_keys));
    json_object_set_new(record, "results", result_headlines(result));

    /* Of what this run did itself, which is less than all after a checkpoint. */
    const double values = number_of(json_object_get(result, "plan"), "values_read");
    const double captured = number_of(json_object_get(result, "capture"), "traces_captured");
    const double seconds = number_of(result, "seconds");
    const double traces = values > 0 ? values / number_of(input, "samples_used") : captured;
    json_object_set_new(record, "traces_per_second", json_finite(traces / seconds));
    json_object_set_new(record, "samples_per_second", json_finite(values / seconds));
    return record;
}

static char *history_path(bool create, struct error *error)
{
    char *folder = home_folder(HOME_STATE, error);
    char *path = folder && (!create || make_folders(folder, error))
                     ? text_format(error, "%s/history.jsonl", folder)
                     : NULL;
    free(folder);
    return path;
}

static bool holds_run(const char *path, const char *run)
{
    FILE *file = fopen(path, "re");
    char *line = NULL;
    size_t room = 0;
    bool found = false;
    while (file && !found && getline(&line, &room, file) > 0)
        found = strstr(line, run) && text_ends_with(line, "}\n");
    free(line);
    if (file)
        fclose(file);
    return found;
}

/* Under a lock, since appending is not atomic on NFS. A line that a kill cut short is ended. */
static bool append_line(int descriptor, const char *line, const char *path, struct error *error)
{
    struct flock whole = {.l_type = F_WRLCK};
    while (fcntl(descriptor, F_OFD_SETLKW, &whole) != 0 && errno == EINTR)
        continue;
    const off_t end = lseek(descriptor, 0, SEEK_END);
    char last = '\n';
    if (end > 0 && !read_at(descriptor, &last, 1, (uint64_t)end - 1, path, error))
        return false;
    char *text = text_format(error, "%s%s\n", last == '\n' ? "" : "\n", line);
    bool ok = text && write_at(descriptor, text, strlen(text), (uint64_t)end, path, error);
    free(text);
    if (!ok && ftruncate(descriptor, end) != 0)
        return false;
    return ok && sync_file(descriptor, path, error);
}

bool history_append(const json_t *result, bool unless_there, struct error *error)
{
    char *path = history_path(true, error);
    if (!path)
        return false;
    bool ok = unless_there && holds_run(path, text_of(result, "run"));
    if (!ok) {
        json_t *record = make_record(result);
        char *line = json_dumps(record, JSON_COMPACT);
        int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        ok = (descriptor >= 0 || fail_to_write(path, error)) &&
             (line || fail_run(error, "out of memory")) &&
             append_line(descriptor, line, path, error);
        if (descriptor >= 0)
            close(descriptor);
        free(line);
        json_decref(record);
    }
    free(path);
    return ok;
}

static bool passes(const json_t *record, const struct history_filter *filter)
{
    return (!filter->name || strcmp(filter->name, text_of(record, "name")) == 0 ||
            fnmatch(filter->name, text_of(record, "name"), 0) == 0) &&
           (!filter->status || strcmp(filter->status, text_of(record, "status")) == 0) &&
           (!filter->backend || strcmp(filter->backend, text_of(record, "backend")) == 0) &&
           (!filter->ticket || strcmp(filter->ticket, text_of(record, "ticket")) == 0) &&
           (!filter->since || strcmp(text_of(record, "started"), filter->since) >= 0);
}

static bool read_records(FILE *file, const char *path, const struct history_filter *filter,
                         json_t *records, struct warnings *warnings, struct error *error)
{
    char *line = NULL;
    size_t room = 0;
    bool ok = true;
    for (size_t number = 1; ok && getline(&line, &room, file) > 0; number++) {
        json_t *record = json_loads(line, 0, NULL);
        if (!json_is_object(record))
            ok = warnings_add(warnings, error, "%s:%zu: this record is damaged, and left out", path,
                              number);
        else if (passes(record, filter))
            json_array_append(records, record);
        if (filter->last && json_array_size(records) > filter->last)
            json_array_remove(records, 0);
        json_decref(record);
    }
    free(line);
    return ok && (!ferror(file) || fail_errno(error, ERROR_FAILED, "%s: cannot read it", path));
}

json_t *history_read(const struct history_filter *filter, struct warnings *warnings,
                     struct error *error)
{
    char *path = history_path(false, error);
    FILE *file = path ? fopen(path, "re") : NULL;
    json_t *records = json_array();
    bool ok = file ? read_records(file, path, filter, records, warnings, error)
                   : path && (errno == ENOENT ||
                              fail_errno(error, ERROR_FAILED, "%s: cannot open it", path));
    if (file)
        fclose(file);
    free(path);
    for (size_t i = 0; ok && i < json_array_size(records); i++) {
        json_t *record = json_array_get(records, i);
        json_object_set_new(record, "result", output_locate_run(record));
    }
    if (ok)
        return records;
    json_decref(records);
    return NULL;
}
