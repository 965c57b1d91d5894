#include "capture.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "plan.h"
#include "texts.h"
#include "traces/store/store.h"

/* Enough to keep many threads busy, and little enough to answer a signal at once. */
#define BATCH_BYTES (8 * MIB)

struct capture {
    const struct capture_config *config;
    const struct driver *driver;
    struct capture_format format;
    struct pool *pool;
    void *device;
    struct store_writer *writer;
    struct capture_batch batch;
    size_t batch_capacity;
};

static bool allocate_batch(struct capture *capture, struct error *error)
{
    const struct capture_config *config = capture->config;
    size_t rows = min_u64(divide_up(BATCH_BYTES, capture_row_bytes(config)), config->traces);
    capture->batch_capacity = rows;
    for (size_t i = 0; i < capture->format.field_count; i++) {
        capture->batch.fields[i] = allocate(rows, capture->format.fields[i].width, error);
        if (!capture->batch.fields[i])
            return false;
    }
    capture->batch.samples =
        allocate(rows * config->samples, value_size(capture->format.type), error);
    return capture->batch.samples != NULL;
}

static bool open_writer(struct capture *capture, struct error *error)
{
    const struct capture_config *config = capture->config;
    struct store_layout layout = {
        .type = capture->format.type,
        .samples = config->samples,
        .scale = capture->format.scale,
        .offset = capture->format.offset,
        .fields = capture->format.fields,
        .field_count = capture->format.field_count,
        .compression = config->compression,
        .expected_traces = config->traces,
    };
    char *folder = path_folder(config->path, error);
    json_t *record = capture_record(config, error);
    if (folder && record && make_folders(folder, error))
        capture->writer = store_writer_open(config->path, &layout, record, capture->pool, error);
    json_decref(record);
    free(folder);
    return capture->writer != NULL;
}

/* The device comes before the store, so that a missing one leaves no file. */
static bool open_capture(struct capture *capture, unsigned threads, struct error *error)
{
    capture->pool = pool_create(threads, error);
    if (!capture->pool || !allocate_batch(capture, error))
        return false;
    capture->device = capture->driver->open(capture->config, capture->pool, error);
    return capture->device && open_writer(capture, error);
}

/* Fails if the traces could not all be made safe. */
static bool close_capture(struct capture *capture, struct error *error)
{
    if (capture->device)
        capture->driver->close(capture->device);
    bool ok = !capture->writer || store_writer_close(capture->writer, error);
    free(capture->batch.samples);
    for (size_t i = 0; i < capture->format.field_count; i++)
        free(capture->batch.fields[i]);
    pool_destroy(capture->pool);
    return ok;
}

static void choose_inputs(struct capture *capture)
{
    const struct capture_config *config = capture->config;
    struct capture_batch *batch = &capture->batch;
    for (size_t row = 0; row < batch->count; row++) {
        memcpy(batch->fields[CAPTURE_KEY] + row * AES_BLOCK, config->key, AES_BLOCK);
        enum text_group group = texts_choose(config, batch->first_trace + row,
                                             batch->fields[CAPTURE_PLAINTEXT] + row * AES_BLOCK);
        if (config->texts == TEXTS_TVLA)
            batch->fields[capture->format.field_count - 1][row] = (uint8_t)group;
    }
}

static bool store_batch(struct capture *capture, struct error *error)
{
    const struct capture_batch *batch = &capture->batch;
    const void *fields[MAX_CAPTURE_FIELDS];
    for (size_t i = 0; i < MAX_CAPTURE_FIELDS; i++)
        fields[i] = batch->fields[i];
    return store_writer_append(capture->writer, batch->count, batch->samples, fields, error);
}

static bool fill_store(struct capture *capture, uint64_t stored, struct monitor *monitor,
                       struct error *error)
{
    /* The store's settings were checked before the writer took its lock. */
    if (store_writer_count(capture->writer) != stored)
        return fail_run(error, "%s: another process has just written to it; run the job again",
                        capture->config->path);
    struct capture_batch *batch = &capture->batch;
    struct progress progress = {"capture", "traces", stored, capture->config->traces};
    while (monitor_step(monitor, progress, error)) {
        if (progress.done == progress.total)
            return true;
        batch->first_trace = progress.done;
        batch->count = min_u64(capture->batch_capacity, progress.total - progress.done);
        choose_inputs(capture);
        if (!capture->driver->read(capture->device, batch, error) || !store_batch(capture, error))
            return false;
        progress.done += batch->count;
    }
    return false;
}

static bool capture_missing_traces(const struct capture_config *config, uint64_t stored,
                                   unsigned threads, struct monitor *monitor, struct error *error)
{
    struct capture capture = {
        .config = config,
        .driver = driver_for(config),
        .format = capture_format_of(config),
    };
    bool filled =
        open_capture(&capture, threads, error) && fill_store(&capture, stored, monitor, error);
    return close_capture(&capture, error) && filled;
}

bool capture_run(const struct capture_config *config, unsigned threads, json_t **summary,
                 struct monitor *monitor, struct error *error)
{
    double start = clock_seconds();
    uint64_t stored;
    if (!capture_check(config, &stored, error))
        return false;
    bool reused = stored >= config->traces;
    bool repaired; /* a complete store still needs it if its writer was killed while closing */
    if (reused ? !store_repair(config->path, &repaired, monitor, error)
               : !capture_missing_traces(config, stored, threads, monitor, error))
        return false;

    uint64_t traces = max_u64(stored, config->traces);
    *summary = json_pack(
        "{ss so sI sI sI sI sb sf}", "driver", driver_names[config->driver], "path",
        json_text(config->path), "seed", (json_int_t)config->seed, "traces", (json_int_t)traces,
        "traces_requested", (json_int_t)config->traces, "traces_captured",
        (json_int_t)(traces - stored), "reused", reused, "seconds", clock_seconds() - start);
    return *summary || fail_run(error, "out of memory");
}
