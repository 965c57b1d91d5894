#include "traces/store/writer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/files.h"
#include "traces/store/appender.h"
#include "traces/store/store.h"

#define COMMIT_SECONDS 1.0

struct store_writer {
    struct appender appender;
    size_t lane_of_field[MAX_FIELDS];
    double last_commit;
    bool failed;
};

bool store_can_name_field(const char *name)
{
    return name[0] && strcmp(name, ".") != 0 && !strchr(name, '/');
}

static bool check_field(const char *path, const struct store_layout *layout, size_t index,
                        struct error *error)
{
    const struct store_field *field = &layout->fields[index];
    bool usable = store_can_name_field(field->name);
    for (size_t i = 0; i < index; i++)
        usable &= strcmp(layout->fields[i].name, field->name) != 0;
    if (!usable)
        return fail_input(error, "%s: '%s' cannot name a field; use a name of its own, without /",
                          path, field->name);
    return (field->width > 0 && field->width <= MAX_FIELD_WIDTH) ||
           fail_input(error, "%s: the field '%s' must have 1 to %d values per trace", path,
                      field->name, MAX_FIELD_WIDTH);
}

static bool check_layout(const char *path, const struct store_layout *layout, struct error *error)
{
    if (layout->samples == 0 || layout->samples > MAX_SAMPLES || layout->field_count > MAX_FIELDS)
        return fail_input(error, "%s: a store holds 1 to %" PRIu64 " samples and up to %d fields",
                          path, MAX_SAMPLES, MAX_FIELDS);
    if (!isfinite(layout->scale) || layout->scale == 0 || !isfinite(layout->offset))
        return fail_input(error, "%s: the scale and offset must be finite, and the scale not 0",
                          path);
    for (size_t i = 0; i < layout->field_count; i++) {
        if (!check_field(path, layout, i, error))
            return false;
    }
    return true;
}

static bool lay_out(struct staged_file *staged, const struct store_layout *layout,
                    struct error *error)
{
    hid_t file = staged_open(staged, H5F_ACC_TRUNC, error);
    if (file < 0)
        return false;
    bool ok = schema_create(file, staged->path, layout, error);
    bool closed = H5Fclose(file) >= 0;
    return ok && (closed || fail_hdf5(error, ERROR_FAILED, "%s: cannot create it", staged->path)) &&
           staged_prepare(staged, error) && staged_apply(staged, error);
}

/* An empty, finished store, which is then continued like any other. */
static bool create_store(const char *path, const struct store_layout *layout, struct error *error)
{
    struct new_file file = {0};
    if (!new_file_begin(&file, path, error))
        return false;
    int descriptor = fcntl(file.descriptor, F_DUPFD_CLOEXEC, 0);
    struct staged_file *staged = descriptor >= 0 || fail_to_write(path, error)
                                     ? staged_create(descriptor, path, error)
                                     : NULL;
    bool ok = staged && lay_out(staged, layout, error) && new_file_publish(&file, error);
    staged_release(staged);
    new_file_discard(&file);
    return ok;
}

#define fail_to_continue(error, set, format, ...)                                                  \
    fail_input(error, "%s: cannot continue it, since " format "; capture to a new file",           \
               (set)->path, __VA_ARGS__)

static bool match_field(struct store_writer *writer, const struct store_layout *layout,
                        size_t index, struct error *error)
{
    const struct trace_set *set = writer->appender.set;
    const struct store_field *wanted = &layout->fields[index];
    const struct field *found = trace_set_field(set, wanted->name);
    if (!found || found->values->type != wanted->type || found->values->columns != wanted->width)
        return fail_to_continue(error, set, "it has no field '%s' of %" PRIu64 " x %s",
                                wanted->name, wanted->width, value_type_name(wanted->type));
    writer->lane_of_field[index] = 1 + (size_t)(found - set->fields);
    return true;
}

static bool match_layout(struct store_writer *writer, const struct store_layout *layout,
                         struct error *error)
{
    const struct appender *appender = &writer->appender;
    const struct trace_set *set = appender->set;
    const struct array *traces = set->traces;
    if (traces->type != layout->type || traces->columns != layout->samples)
        return fail_to_continue(error, set,
                                "its traces have %" PRIu64 " samples of %s, and trace %" PRIu64
                                " would have %" PRIu64 " of %s",
                                traces->columns, value_type_name(traces->type), traces->rows,
                                layout->samples, value_type_name(layout->type));
    if (set->scale != layout->scale || set->offset != layout->offset)
        return fail_to_continue(error, set, "its scale and offset are %g and %g, not %g and %g",
                                set->scale, set->offset, layout->scale, layout->offset);
    if (value_is_float(set->float_type))
        return fail_to_continue(error, set, "%s", "it was converted from floats");
    if (appender->lanes[0].band.compression != layout->compression)
        return fail_to_continue(error, set, "%s", "it has another compression");
    for (size_t i = 0; i < layout->field_count; i++) {
        if (!match_field(writer, layout, i, error))
            return false;
    }
    return (set->field_count == layout->field_count &&
            appender->lane_count == 1 + set->field_count) ||
           fail_to_continue(error, set, "%s", "it has fields that this capture does not write");
}

static bool check_journal(const struct snapshot *snapshot, struct error *error)
{
    const char *loss = snapshot_journal_loss(snapshot);
    return !loss || fail_input(error, JOURNAL_LOSS_MESSAGE, snapshot->staged->path,
                               snapshot->journal.path, loss, snapshot->traces);
}

static bool start(struct store_writer *writer, const json_t *record, struct error *error)
{
    json_t *entry = record ? json_deep_copy(record) : json_object();
    json_t *own =
        json_pack("{s:I, s:s, s:s}", "first_trace", (json_int_t)writer->appender.count, "started",
                  clock_timestamp().text, "tracemill_version", TRACEMILL_VERSION);
    bool ok = json_object_update(entry, own) == 0;
    json_decref(own);
    if (ok)
        return appender_start(&writer->appender, "captures", entry, error);
    json_decref(entry);
    return fail_run(error, "out of memory");
}

static bool find_or_create(const char *path, const struct store_layout *layout, struct error *error)
{
    if (!path_exists(path))
        return create_store(path, layout, error);
    return store_recognise(path) ||
           fail_input(error,
                      "%s: exists already, and is not a tracemill store; move it away or choose "
                      "another name",
                      path);
}

struct store_writer *store_writer_open(const char *path, const struct store_layout *layout,
                                       const json_t *record, struct pool *pool, struct error *error)
{
    if (!check_layout(path, layout, error) || !find_or_create(path, layout, error))
        return NULL;
    struct store_writer *writer = allocate(1, sizeof *writer, error);
    if (!writer)
        return NULL;
    struct appender *appender = &writer->appender;
    if (appender_open(appender, path, pool, error) && check_journal(appender->snapshot, error) &&
        match_layout(writer, layout, error) && start(writer, record, error)) {
        writer->last_commit = clock_seconds();
        return writer;
    }
    appender_free(appender);
    free(writer);
    return NULL;
}

uint64_t store_writer_count(const struct store_writer *writer)
{
    return writer->appender.count;
}

uint64_t store_writer_committed(const struct store_writer *writer)
{
    return writer->appender.committed;
}

bool store_writer_has_failed(const struct store_writer *writer)
{
    return writer->failed;
}

static bool check_usable(const struct store_writer *writer, struct error *error)
{
    return !writer->failed ||
           fail_run(error, "%s: cannot go on after a failed write", writer->appender.staged->path);
}

bool store_writer_commit(struct store_writer *writer, struct error *error)
{
    writer->last_commit = clock_seconds();
    writer->failed = !check_usable(writer, error) || !appender_commit(&writer->appender, error);
    return !writer->failed;
}

bool store_writer_amend(struct store_writer *writer, json_t *members, bool urgent,
                        struct error *error)
{
    struct appender *appender = &writer->appender;
    json_t *records = json_object_get(appender->provenance, "captures");
    appender->provenance_changed = true;
    appender->file_changed |= urgent;
    return json_object_update(json_array_get(records, json_array_size(records) - 1), members) ==
               0 ||
           fail_run(error, "out of memory");
}

static void put_rows(struct appender *appender, size_t lane, const void *values, struct range rows)
{
    struct band *band = &appender->lanes[lane].band;
    uint64_t first = appender_next_row(appender);
    band_put(band, (struct range){first, first + range_length(rows)},
             (const char *)values + rows.begin * band->row_bytes);
}

bool store_writer_append(struct store_writer *writer, size_t count, const void *traces,
                         const void *const *fields, struct error *error)
{
    struct appender *appender = &writer->appender;
    if (!check_usable(writer, error))
        return false;
    if (count > MAX_TRACES - appender->count)
        return fail_input(error, "%s: a store holds up to %" PRIu64 " traces; start another",
                          appender->staged->path, MAX_TRACES);
    struct range rows = {0};
    do {
        rows = (struct range){rows.end, min_u64(count, rows.end + appender_room(appender))};
        if (!range_is_empty(rows)) {
            put_rows(appender, 0, traces, rows);
            for (size_t i = 0; i + 1 < appender->lane_count; i++)
                put_rows(appender, writer->lane_of_field[i], fields[i], rows);
            writer->failed = !appender_advance(appender, range_length(rows), error);
        }
        const bool record_is_ahead = appender->provenance_changed && rows.end < count;
        if (!writer->failed && !record_is_ahead &&
            clock_seconds() - writer->last_commit >= COMMIT_SECONDS)
            store_writer_commit(writer, error);
    } while (!writer->failed && rows.end < count);
    return !writer->failed;
}

bool store_writer_close(struct store_writer *writer, struct error *error)
{
    bool ok = writer->failed || appender_finish(&writer->appender, error);
    appender_free(&writer->appender);
    free(writer);
    return ok;
}
