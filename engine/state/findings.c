#include "state/findings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

char *findings_path(const char *folder, const char *name, struct error *error)
{
    return text_format(error, "%s/%s" FINDINGS_ENDING, folder, name);
}

/* All that decides the traces' values, besides the files. */
static json_t *describe_reading(const struct checkpoint_setup *setup)
{
    const struct nonfinite *nonfinite = setup->nonfinite;
    json_t *reading = json_deep_copy(json_object_get(setup->config->settings, "traces"));
    if (nonfinite->clamps)
        json_object_set_new(reading, "clamp",
                            json_pack("[ff]", nonfinite->lowest, nonfinite->highest));
    if (setup->input->pairing)
        json_object_set_new(reading, "pairing", json_integer(setup->input->pairing));
    return reading;
}

static json_t *describe_analysis(const struct checkpoint_setup *setup,
                                 const struct analysis *analysis)
{
    json_t *all = json_object_get(setup->config->settings, "analyses");
    return json_pack("{sO sI}", "keys", json_object_get(all, analysis->config->name), "digest",
                     (json_int_t)analysis->digest);
}

static bool equals_and_release(const json_t *saved, json_t *own)
{
    const bool equal = json_equal(saved, own);
    json_decref(own);
    return equal;
}

static json_t *make_index(struct checkpoint *checkpoint, json_t *analyses, struct error *error)
{
    const struct checkpoint_setup *setup = &checkpoint->setup;
    const bool any_done = !range_is_empty(checkpoint->done) || setup->config->shard.count;
    uint64_t furthest = any_done ? checkpoint->end_trace : setup->plan->traces.begin;
    for (size_t i = 0; i < checkpoint->segment_count; i++)
        furthest = max_u64(furthest, checkpoint->segments[i].next_trace);
    json_t *input = fingerprint_take(&checkpoint->fingerprint,
                                     max_u64(furthest, checkpoint->fingerprint.end), error);
    if (!input)
        return NULL;
    json_t *segments = json_array();
    for (size_t i = 0; i < checkpoint->segment_count; i++) {
        const struct segment *segment = &checkpoint->segments[i];
        json_array_append_new(segments,
                              json_pack("{ss so sI}", "file", path_last_part(segment->path),
                                        "samples", json_range(segment->samples), "next_trace",
                                        (json_int_t)segment->next_trace));
    }
    json_t *backends = json_copy(checkpoint->backends);
    json_add_once(backends, setup->backend);
    const struct shard shard = setup->config->shard;
    /* clang-format off */
    return json_pack("{ss so so so sb so so so sI so sO sO so so}",
        "version", TRACEMILL_VERSION,
        "input", input,
        "reading", describe_reading(setup),
        "encoding", describe_encoding(&setup->plan->encoding),
        "in_floats", lane_is_float(setup->plan->encoding.type),
        "traces", json_range(setup->plan->traces),
        "samples", json_range(setup->plan->samples),
        "done", json_range(checkpoint->done),
        "end_trace", (json_int_t)checkpoint->end_trace,
        "shard", json_range((struct range){shard.index, shard.count}),
        "layout", checkpoint->layout,
        "analyses", analyses,
        "segments", segments,
        "backends", backends);
    /* clang-format on */
}

bool findings_write(struct checkpoint *checkpoint, struct error *error)
{
    const struct checkpoint_setup *setup = &checkpoint->setup;
    struct state_writer writer = {0};
    json_t *analyses = json_object();
    char *path = findings_path(setup->config->folder, setup->name, error);
    bool ok = path && checkpoint_need_layout(checkpoint, error) &&
              make_folders(setup->config->folder, error) && state_begin(&writer, path, error);
    for (size_t i = 0; ok && i < setup->roster->analysis_count; i++) {
        const struct analysis *analysis = setup->roster->analyses[i];
        json_object_set_new(analyses, analysis->config->name,
                            json_pack("{so sI}", "is", describe_analysis(setup, analysis), "at",
                                      (json_int_t)writer.size));
        ok = analysis_save(analysis, checkpoint->done, &writer, error);
    }
    ok = state_publish(&writer, ok ? make_index(checkpoint, analyses, error) : NULL, error);
    json_decref(analyses);
    free(path);
    return ok;
}

static bool check_input(struct checkpoint *checkpoint, const struct state_reader *file,
                        struct error *error)
{
    const struct checkpoint_setup *setup = &checkpoint->setup;
    const json_t *saved = json_object_get(file->index, "input");
    const struct range traces = range_of(saved, "traces");
    const json_t *reading = json_object_get(file->index, "reading");
    if (count_of(reading, "pairing") != setup->input->pairing)
        return fail_input(error,
                          "%s belongs to other windows, or to other means, which every new trace "
                          "changes",
                          file->path);
    if (!equals_and_release(reading, describe_reading(setup)))
        return fail_input(error, "%s belongs to other settings for the input", file->path);
    bool same = traces.begin == setup->plan->traces.begin && traces.end <= setup->plan->traces.end;
    json_t *own = same ? fingerprint_take(&checkpoint->fingerprint, traces.end, error) : NULL;
    return (own || !same) && (equals_and_release(saved, own) ||
                              fail_input(error, "%s belongs to other input", file->path));
}

static const json_t *saved_analysis(const struct state_reader *file,
                                    const struct analysis *analysis)
{
    return json_object_get(json_object_get(file->index, "analyses"), analysis->config->name);
}

/* With `only_reporting`, analyses that take no reports may differ: the sums are all they need. */
static bool has_same_analyses(const struct checkpoint *checkpoint, const struct state_reader *file,
                              bool only_reporting)
{
    const struct roster *roster = checkpoint->setup.roster;
    for (size_t i = 0; i < roster->analysis_count; i++) {
        const struct analysis *analysis = roster->analyses[i];
        if ((!only_reporting || analysis_has_reports(analysis)) &&
            !equals_and_release(json_object_get(saved_analysis(file, analysis), "is"),
                                describe_analysis(&checkpoint->setup, analysis)))
            return false;
    }
    return only_reporting || json_equal(json_object_get(file->index, "layout"), checkpoint->layout);
}

static bool fail_settings(const struct state_reader *file, struct error *error)
{
    return fail_input(error, "%s belongs to other settings", file->path);
}

/* With `all`, sums that do not serve are a failure. Otherwise they are passed over. */
static bool add_segments(struct checkpoint *checkpoint, const struct state_reader *file,
                         const char *folder, bool all, struct error *error)
{
    const json_t *entries = json_object_get(file->index, "segments");
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        const char *name = json_string_value(json_object_get(entry, "file"));
        char *path = path_join(folder, path_last_part(name ? name : ""), error);
        struct state_reader sums = {0};
        ok = path && state_open(&sums, path, true, error);
        if (ok && sums_file_serves(&sums, checkpoint->layout, &checkpoint->setup.plan->encoding)) {
            const struct segment segment = {range_of(entry, "samples"),
                                            count_of(entry, "next_trace"), sums.size, path};
            ok = checkpoint_add_segment(checkpoint, segment, error);
        } else {
            ok = ok && (!all || fail_settings(file, error));
            free(path);
        }
        state_close(&sums);
    }
    return ok;
}

/* With no `done`, only their reports. */
static bool load_analyses(struct checkpoint *checkpoint, struct state_reader *file,
                          const struct range *done, struct error *error)
{
    const struct roster *roster = checkpoint->setup.roster;
    for (size_t i = 0; i < roster->analysis_count; i++) {
        struct analysis *analysis = roster->analyses[i];
        file->offset = count_of(saved_analysis(file, analysis), "at");
        if ((done || analysis_has_reports(analysis)) && !analysis_load(analysis, done, file, error))
            return false;
    }
    const json_t *backends = json_object_get(file->index, "backends");
    for (size_t i = 0; i < json_array_size(backends); i++)
        json_add_once(checkpoint->backends, json_string_value(json_array_get(backends, i)));
    if (done) {
        checkpoint->done.end = done->end;
        checkpoint->end_trace = count_of(file->index, "end_trace");
    }
    return true;
}

/* Changes nothing but the segments. *whole says whether the finished samples still are. */
static bool vet(struct checkpoint *checkpoint, const struct state_reader *file, bool *whole,
                struct error *error)
{
    const struct checkpoint_setup *setup = &checkpoint->setup;
    if (!check_input(checkpoint, file, error))
        return false;
    const bool same = has_same_analyses(checkpoint, file, false) &&
                      range_equals(range_of(file->index, "samples"), setup->plan->samples);
    if (!same && !(setup->config->keep_bytes && has_same_analyses(checkpoint, file, true)))
        return fail_settings(file, error);
    *whole = same && range_equals(range_of(file->index, "traces"), setup->plan->traces);
    return add_segments(checkpoint, file, setup->config->folder, true, error) &&
           (*whole || checkpoint->segment_count ||
            (same ? fail_input(error, "%s belongs to fewer traces", file->path)
                  : fail_settings(file, error)));
}

bool findings_resume(struct checkpoint *checkpoint, struct error *error)
{
    const struct checkpoint_setup *setup = &checkpoint->setup;
    char *path = findings_path(setup->config->folder, setup->name, error);
    struct state_reader file = {0};
    bool ok = path != NULL;
    bool whole = false;
    if (ok && path_exists(path)) {
        struct error cause;
        ok = checkpoint_need_layout(checkpoint, error);
        checkpoint->resumed =
            ok && state_open(&file, path, true, &cause) && vet(checkpoint, &file, &whole, &cause);
        const struct range done = range_of(file.index, "done");
        if (checkpoint->resumed) {
            ok = load_analyses(checkpoint, &file, whole ? &done : NULL, error);
        } else if (ok) {
            checkpoint_drop_segments(checkpoint, RANGE_ALL);
            ok = warnings_add(setup->warnings, error,
                              "the checkpoint is not used, and the work starts over: %s",
                              cause.message);
        }
    }
    state_close(&file);
    free(path);
    return ok;
}

static bool vet_shard(struct checkpoint *checkpoint, const struct state_reader *file,
                      struct error *error)
{
    const struct range traces = range_of(file->index, "traces");
    const struct range samples = range_of(file->index, "samples");
    if (!range_equals(traces, checkpoint->setup.plan->traces))
        return fail_input(error,
                          "%s is of the traces %" PRIu64 ":%" PRIu64 ", which are not the job's",
                          file->path, traces.begin, traces.end);
    if (!check_input(checkpoint, file, error))
        return false;
    if (!has_same_analyses(checkpoint, file, false) || samples.begin != checkpoint->done.end)
        return fail_settings(file, error);
    return range_equals(range_of(file->index, "done"), samples) ||
           fail_input(error, "%s is not finished", file->path);
}

static bool merge_shard(struct checkpoint *checkpoint, size_t index, struct error *error)
{
    const struct names *folders = checkpoint->setup.config->shard_folders;
    char *path = findings_path(folders->items[index], checkpoint->setup.name, error);
    struct state_reader file = {0};
    bool ok =
        path &&
        (path_exists(path) || fail_input(error, "%s is not finished", folders->items[index])) &&
        state_open(&file, path, true, error) && vet_shard(checkpoint, &file, error) &&
        add_segments(checkpoint, &file, folders->items[index], false, error);
    const struct range done = range_of(file.index, "done");
    if (!ok && error->kind == ERROR_INPUT)
        text_append(error->message, sizeof error->message, "; run --shard %zu/%zu again", index,
                    folders->count);
    ok = ok && load_analyses(checkpoint, &file, &done, error);
    state_close(&file);
    free(path);
    return ok;
}

bool findings_merge(struct checkpoint *checkpoint, struct error *error)
{
    bool ok = checkpoint_need_layout(checkpoint, error);
    for (size_t i = 0; ok && i < checkpoint->setup.config->shard_folders->count; i++)
        ok = merge_shard(checkpoint, i, error);
    return ok && (checkpoint->done.end == checkpoint->setup.plan->samples.end ||
                  fail_input(error, "the shards do not cover the samples; run them all again"));
}

bool checkpoint_left_grid(const struct state_config *config, const char *name)
{
    struct error ignored; /* opening the checkpoint reports it */
    struct state_reader file = {0};
    char *path = findings_path(config->folder, name, &ignored);
    const bool left = path && state_open(&file, path, false, &ignored) &&
                      json_is_true(json_object_get(file.index, "in_floats"));
    state_close(&file);
    free(path);
    return left;
}
