/* The storing side of a capture, and its summary. */
#include "capture.h"

#include <stdlib.h>
#include <string.h>

#include "acquisition.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "plan.h"
#include "traces/store/store.h"

struct capture {
    struct capture_config config; /* with its seed settled */
    struct capture_past past;
    struct acquisition acquisition;
    struct pool *pool;
    struct store_writer *writer;
    struct tally tally; /* of what the writer has been given */
    bool has_begun;
};

static json_t *begin_record(const struct capture *capture, struct error *error)
{
    const struct acquisition *acquisition = &capture->acquisition;
    json_t *record = capture_record(&capture->config, error);
    json_t *device = acquisition->driver->identify(acquisition->device);
    json_t *counts = tally_to_json(&capture->tally);
    const bool ok =
        json_object_update(record, device) == 0 && json_object_update(record, counts) == 0;
    json_decref(device);
    json_decref(counts);
    if (ok)
        return record;
    json_decref(record);
    error_set(error, ERROR_FAILED, NULL, "out of memory");
    return NULL;
}

static bool open_writer(struct capture *capture, unsigned threads, struct error *error)
{
    const struct capture_config *config = &capture->config;
    const struct capture_format *format = &capture->acquisition.format;
    struct store_layout layout = {
        .type = format->type,
        .samples = config->samples,
        .scale = format->scale,
        .offset = format->offset,
        .fields = format->fields,
        .field_count = format->field_count,
        .compression = config->compression,
        .expected_traces = config->traces == TRACES_UNLIMITED ? 0 : config->traces,
    };
    capture->pool = pool_create(threads, error);
    char *folder = capture->pool ? path_folder(config->path, error) : NULL;
    json_t *record = folder ? begin_record(capture, error) : NULL;
    if (record && make_folders(folder, error))
        capture->writer = store_writer_open(config->path, &layout, record, capture->pool, error);
    json_decref(record);
    free(folder);
    /* The store's settings were checked before the writer took its lock. */
    return capture->writer &&
           (store_writer_count(capture->writer) == capture->past.tally.traces ||
            fail_run(error, "%s: another process has just written to it; run the job again",
                     config->path));
}

/* Counts are committed together with their traces. That of the traces themselves can wait, since
 * the store knows it. */
static bool store_batch(struct capture *capture, const struct capture_batch *batch,
                        const struct tally *tally, struct error *error)
{
    const void *fields[MAX_CAPTURE_FIELDS];
    for (size_t i = 0; i < MAX_CAPTURE_FIELDS; i++)
        fields[i] = batch->fields[i];
    const bool urgent = tally_lost(tally) != tally_lost(&capture->tally) ||
                        tally->clipped != capture->tally.clipped ||
                        tally->reconnects != capture->tally.reconnects;
    capture->tally = *tally;
    json_t *counts = tally_to_json(tally);
    const bool ok =
        store_writer_amend(capture->writer, counts, urgent, error) &&
        store_writer_append(capture->writer, batch->count, batch->samples, fields, error);
    json_decref(counts);
    return ok;
}

/* Its name is also how the disk is watched. */
static bool check_in_place(const struct capture_config *config, struct error *error)
{
    return path_exists(config->path) ||
           fail_run(error, "the store was moved or removed during the capture; put it back and run "
                           "the job again to go on");
}

static bool check_disk(const struct capture_config *config, struct error *error)
{
    const uint64_t available = capture_free_bytes(config->path);
    return available >= config->min_free ||
           fail_run(error,
                    "the disk has only %s free, less than capture.min_free; make room and run the "
                    "job again to go on",
                    format_size(available).text);
}

/* After a signal or with the disk nearly full, what has been acquired is still stored. */
static bool fill_store(struct capture *capture, struct monitor *monitor, struct error *error)
{
    const struct capture_config *config = &capture->config;
    struct progress progress = {"capture", "traces", capture->past.tally.traces, config->traces};
    bool is_wanted = monitor_step(monitor, progress, error);
    if (!is_wanted || !acquisition_start(&capture->acquisition, progress.done, error))
        return false;
    capture->has_begun = true;
    for (bool more = true; more;) {
        struct capture_batch batch;
        struct tally tally;
        more = ring_take(capture->acquisition.ring, &batch, &tally);
        if (!store_batch(capture, &batch, &tally, error))
            return false;
        progress.done += batch.count;
        is_wanted = is_wanted && monitor_step(monitor, progress, error) &&
                    check_in_place(config, error) &&
                    (progress.done == progress.total || check_disk(config, error));
        if (!is_wanted)
            acquisition_stop(&capture->acquisition);
    }
    return is_wanted;
}

static void add_tally(struct tally *total, const struct tally *part)
{
    total->traces += part->traces;
    for (size_t cause = 0; cause < LOSS_CAUSES; cause++)
        total->losses[cause] += part->losses[cause];
    total->clipped += part->clipped;
    total->reconnects += part->reconnects;
}

/* Traces that a failed writer could not commit were overrun like any that it could not take. */
static void count_unwritten(struct capture *capture, uint64_t committed)
{
    struct tally *tally = &capture->tally;
    *tally = capture->acquisition.tally;
    const uint64_t kept = committed - capture->past.tally.traces;
    tally->losses[LOSS_OVERRUN] += tally->traces - kept;
    tally->traces = kept;
    tally->clipped = min_u64(tally->clipped, kept);
}

/* The device comes before the store, so that a missing one leaves no file. */
static bool capture_missing_traces(struct capture *capture, unsigned threads,
                                   struct monitor *monitor, struct error *error)
{
    bool ok = acquisition_open(&capture->acquisition, &capture->config, threads, error) &&
              open_writer(capture, threads, error) && fill_store(capture, monitor, error);
    struct error later;
    ok &= acquisition_close(&capture->acquisition, ok ? error : &later);
    if (capture->writer) {
        const uint64_t committed = store_writer_committed(capture->writer);
        const bool had_failed = store_writer_has_failed(capture->writer);
        const bool closed = store_writer_close(capture->writer, error);
        if (capture->has_begun && (had_failed || !closed))
            count_unwritten(capture, committed);
        ok &= closed;
    }
    pool_destroy(capture->pool);
    return ok;
}

static json_t *summarise(const struct capture *capture, double seconds)
{
    const struct capture_config *config = &capture->config;
    struct tally total = capture->past.tally;
    add_tally(&total, &capture->tally);
    json_t *summary = json_pack(
        "{ss so so sI so sI sb sf}", "driver", driver_names[config->driver], "path",
        json_text(config->path), "seed",
        capture_has_texts(config) ? json_integer((json_int_t)config->seed) : json_null(), "traces",
        (json_int_t)total.traces, "traces_requested",
        config->traces == TRACES_UNLIMITED ? json_null() : json_integer((json_int_t)config->traces),
        "traces_captured", (json_int_t)capture->tally.traces, "reused", !capture->has_begun,
        "seconds", seconds);
    json_t *counts = tally_to_json(&capture->tally);
    json_object_update(summary, counts);
    json_decref(counts);
    json_object_set_new(summary, "totals", tally_to_json(&total));
    return summary;
}

bool capture_run(const struct capture_config *config, unsigned threads, json_t **summary,
                 struct monitor *monitor, struct error *error)
{
    const double start = clock_seconds();
    *summary = NULL;
    struct capture capture = {.config = *config};
    if (!capture_survey(config, &capture.past, error))
        return false;
    capture.config.seed = capture.past.seed;
    capture.config.seed_is_open = false;
    bool repaired; /* a complete store still needs it if its writer was killed while closing */
    const bool ok = capture.past.tally.traces >= min_u64(config->traces, MAX_TRACES)
                        ? store_repair(config->path, &repaired, monitor, error)
                        : capture_missing_traces(&capture, threads, monitor, error);
    if (ok || capture.has_begun)
        *summary = summarise(&capture, clock_seconds() - start);
    if (!ok && capture.has_begun)
        text_append(error->message, sizeof error->message, ". In %s: %s", config->path,
                    tally_describe(&capture.tally).text);
    return ok && (*summary || fail_run(error, "out of memory"));
}
