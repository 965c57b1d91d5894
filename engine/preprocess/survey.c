#include "preprocess/survey.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "kernels.h"
#include "state/findings.h"

#define BYTES_AT_ONCE (16 * MIB)
#define TASKS_PER_THREAD 8 /* between two looks at the clock and the signals */

struct progress_made {
    const struct survey *survey;
    struct survey_setting *setting;
    survey_note *notes;
    struct fingerprint fingerprint;
    uint64_t height;
    struct range batch; /* all before it is done */
    struct reader {
        struct read_scratch scratch;
        struct buffer values;
    } * readers;
};

bool survey_counts(const struct survey_setting *setting, bool *counts, struct error *error)
{
    const struct range traces = setting->input->traces;
    struct read_scratch scratch = {0};
    bool ok = true;
    memset(counts, true, range_length(traces));
    input_drop_rejected(setting->input, traces, counts);
    for (size_t i = 0; ok && setting->where && i < range_piece_count(traces, TILE_MAX_ROWS); i++) {
        const struct range rows = range_piece(traces, TILE_MAX_ROWS, i);
        ok = where_apply(setting->where, rows, counts + (rows.begin - traces.begin), &scratch,
                         error);
    }
    read_scratch_free(&scratch);
    return ok;
}

static bool measure_rows(void *context, size_t task, unsigned worker, struct error *error)
{
    const struct progress_made *made = context;
    const struct survey *survey = made->survey;
    const struct input *input = made->setting->input;
    struct array *traces = input->set->traces;
    struct reader *reader = &made->readers[worker];
    const struct range rows = range_piece(made->batch, made->height, task);
    const size_t row_bytes = range_length(survey->columns) * value_size(traces->type);
    if (!buffer_reserve(&reader->values,
                        range_length(rows) * row_bytes + SLIDING_SLACK * sizeof(double), error) ||
        !array_read(traces, rows, survey->columns, reader->values.data, &reader->scratch, error))
        return false;
    for (size_t i = 0; i < range_length(rows); i++)
        survey->measure(survey->context, (char *)reader->values.data + i * row_bytes, worker,
                        made->notes[rows.begin + i - input->traces.begin]);
    return true;
}

static json_t *describe(struct progress_made *made, uint64_t end, struct error *error)
{
    json_t *input = fingerprint_take(&made->fingerprint, end, error);
    json_object_del(input, "rejects"); /* every trace is measured all the same */
    return input ? json_pack("{so sO so sI sI}", "input", input, "reading",
                             json_object_get(made->setting->state->settings, "traces"), "columns",
                             json_range(made->survey->columns), "digest",
                             (json_int_t)made->survey->digest, "end", (json_int_t)end)
                 : NULL;
}

static bool save(struct progress_made *made, struct error *error)
{
    const struct survey_setting *setting = made->setting;
    const uint64_t count = made->batch.begin - setting->input->traces.begin;
    struct state_writer writer = {0};
    struct error cause;
    char *path = findings_path(setting->state->folder, made->survey->name, &cause);
    bool ok = path && make_folders(setting->state->folder, &cause) &&
              state_begin(&writer, path, &cause) &&
              state_put(&writer, made->notes, count * sizeof *made->notes, &cause);
    ok = state_publish(&writer, ok ? describe(made, made->batch.begin, &cause) : NULL, &cause);
    free(path);
    return ok || warnings_add(setting->warnings, error, "a checkpoint could not be saved: %s",
                              cause.message);
}

static bool load_file(struct progress_made *made, const char *path, struct error *error)
{
    const struct range traces = made->setting->input->traces;
    struct state_reader file = {0};
    bool ok = state_open(&file, path, true, error);
    const uint64_t end = count_of(file.index, "end");
    json_t *own =
        ok && end >= traces.begin && end <= traces.end ? describe(made, end, error) : NULL;
    ok = ok &&
         (json_equal(own, file.index) ||
          fail_input(error, "%s belongs to other input or settings", path)) &&
         state_get(&file, made->notes, (end - traces.begin) * sizeof *made->notes, error);
    made->batch.begin = ok ? end : traces.begin;
    json_decref(own);
    state_close(&file);
    return ok;
}

/* Every shard has surveyed all the traces, so a merge takes the first one's notes. */
static bool load(struct progress_made *made, bool *found, struct error *error)
{
    struct survey_setting *setting = made->setting;
    const struct names *shards = setting->state->shard_folders;
    char *path = findings_path(shards ? shards->items[0] : setting->state->folder,
                               made->survey->name, error);
    struct error cause;
    const bool exists = path && path_exists(path);
    *found = exists && load_file(made, path, &cause);
    setting->resumed |= *found && !shards;
    const bool ok =
        path &&
        (!exists || *found ||
         warnings_add(setting->warnings, error,
                      "the checkpoint is not used, and the work starts over: %s", cause.message));
    free(path);
    return ok;
}

static bool measure_all(struct progress_made *made, struct error *error)
{
    const struct survey_setting *setting = made->setting;
    const struct range traces = setting->input->traces;
    const uint64_t batch_rows = made->height * TASKS_PER_THREAD * pool_size(setting->pool);
    bool on_disk = false;
    double due = checkpoint_next_due(setting->state, 0);
    bool ok = load(made, &on_disk, error);
    const uint64_t first = made->batch.begin;
    while (ok && made->batch.begin < traces.end) {
        made->batch = range_piece((struct range){made->batch.begin, traces.end}, batch_rows, 0);
        monitor_show(setting->monitor,
                     (struct progress){made->survey->name, "traces",
                                       made->batch.begin - traces.begin, range_length(traces)});
        if (!pool_run(setting->pool, range_piece_count(made->batch, made->height), measure_rows,
                      made, error))
            return false;
        made->batch.begin = made->batch.end;
        const bool stops = atomic_load(&setting->monitor->stop_signal) != 0;
        const double start = clock_seconds();
        if (stops || (start >= due && made->batch.end < traces.end)) {
            ok = save(made, error) && (!stops || monitor_check(setting->monitor, error));
            on_disk = true;
            due = checkpoint_next_due(setting->state, clock_seconds() - start);
        }
    }
    const bool is_kept = on_disk || clock_seconds() >= due || setting->state->keep_bytes ||
                         setting->state->shard.count;
    return ok && (!is_kept || first == traces.end || save(made, error));
}

bool survey_run(const struct survey *survey, struct survey_setting *setting, survey_note *notes,
                struct error *error)
{
    const struct array *traces = setting->input->set->traces;
    const unsigned threads = pool_size(setting->pool);
    struct progress_made made = {
        .survey = survey,
        .setting = setting,
        .notes = notes,
        .height = array_piece_of(traces).rows,
        .batch.begin = setting->input->traces.begin,
        .readers = allocate(threads, sizeof *made.readers, error),
    };
    while (made.height > 1 &&
           made.height * range_length(survey->columns) * value_size(traces->type) > BYTES_AT_ONCE)
        made.height = divide_up(made.height, 2);
    fingerprint_begin(&made.fingerprint, setting->input);
    const bool ok = made.readers && measure_all(&made, error);
    for (unsigned i = 0; made.readers && i < threads; i++) {
        read_scratch_free(&made.readers[i].scratch);
        buffer_free(&made.readers[i].values);
    }
    free(made.readers);
    return ok;
}
