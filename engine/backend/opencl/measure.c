#include "backend/opencl/measure.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backend/opencl/launch.h"
#include "backend/opencl/self_test.h"
#include "backend/opencl/trial.h"
#include "base/clock.h"
#include "base/text.h"

#define REPEATS 3
#define LINK_COPIES 16

struct measurement {
    struct opencl_backend *backend;
    double kernel_seconds[KERNEL_COUNT];
    double link_rate;
    json_t *report;
};

static bool measure_link(struct measurement *measurement, struct error *error)
{
    const struct device *device = measurement->backend->devices;
    const size_t size = min_u64(32 * MIB, device->info.buffer_bytes);
    struct pinned_pair pair = {0};
    bool ok = pinned_open(&pair, device, size, error);
    if (ok)
        memset(pair.host, 1, size);
    for (int repeat = 0; ok && repeat < REPEATS; repeat++) {
        struct pending pending = {0};
        struct error later;
        const double start = clock_seconds();
        for (int i = 0; ok && i < LINK_COPIES; i++)
            ok = launch_transfer(device, &pair, size, &pending, error);
        ok = pending_wait(&pending, device, ok ? error : &later) && ok;
        measurement->link_rate =
            fmax(measurement->link_rate, LINK_COPIES * (double)size / (clock_seconds() - start));
    }
    pinned_close(&pair, device);
    if (ok)
        json_object_set_new(measurement->report, "link_bytes_per_second",
                            json_finite(measurement->link_rate));
    return ok;
}

/* The best time from the first tile to the last curve. Leaves the kernels' times of the last run.
 */
static bool time_trial(struct measurement *measurement, struct trial *trial, double *seconds,
                       struct error *error)
{
    struct backend *backend = &measurement->backend->base;
    struct sums *sums = NULL;
    if (trial_open(trial, error)) {
        const struct sums_shape shape = trial_shape(trial);
        sums = backend->ops->create(backend, &shape, error);
    }
    bool ok = sums != NULL;
    *seconds = INFINITY;
    for (int repeat = 0; ok && repeat < REPEATS; repeat++) {
        memset(measurement->kernel_seconds, 0, sizeof measurement->kernel_seconds);
        const double start = clock_seconds();
        struct trial_answers *answers =
            trial_sum(trial, sums, error) ? trial_finish(trial, sums, error) : NULL;
        *seconds = fmin(*seconds, clock_seconds() - start);
        ok = answers != NULL;
        free(answers);
    }
    if (sums)
        sums->ops->destroy(sums);
    trial_close(trial);
    return ok;
}

/* A kernel's rate is the trial's traces times samples, over the time that it took of the trial. */
static bool measure_lanes(struct measurement *measurement, enum lane_type type, struct error *error)
{
    static const char *const names[LANE_TYPES] = {"int16", "int32", "float32", "float64"};
    struct opencl_backend *backend = measurement->backend;
    struct trial trial = {.type = type,
                          .rows = TILE_MAX_ROWS,
                          .slices = 2,
                          .strips = backend->devices->info.is_gpu ? 64 : 16,
                          .tables = TRIAL_MAX_TABLES,
                          .rounds = 2};
    double seconds;
    if (!opencl_backend_start(backend, type, error) ||
        !self_test(backend, backend->devices, type, SELF_TEST_THOROUGH, error) ||
        !time_trial(measurement, &trial, &seconds, error))
        return false;
    json_t *rates = json_object();
    for (size_t id = 0; id < KERNEL_COUNT; id++)
        if (id != KERNEL_POWER_SUMS) /* checked above, but no part of a CPA */
            json_object_set_new(rates, kernel_names[id],
                                json_finite((double)(trial.traces * range_length(trial.panel)) /
                                            measurement->kernel_seconds[id]));
    json_object_set_new(json_object_get(measurement->report, "lanes"), names[type],
                        json_pack("{ss so}", "check", "passed", "samples_per_second", rates));
    return true;
}

/* About 100,000 x 5,000, from a third of a gigabyte of tiles so that they come from memory. */
static bool measure_cpa(struct measurement *measurement, struct error *error)
{
    struct trial trial = {.type = LANE_I16,
                          .rows = TILE_MAX_ROWS,
                          .slices = 8,
                          .strips = 80,
                          .tables = TRIAL_MAX_TABLES,
                          .rounds = 3};
    double seconds;
    if (!time_trial(measurement, &trial, &seconds, error))
        return false;
    const double rate = (double)(trial.traces * trial.strips * TILE_ROW_BYTES) / seconds;
    json_object_set_new(measurement->report, "cpa",
                        json_pack("{sI sI si sf sf sf}", "traces", (json_int_t)trial.traces,
                                  "samples", (json_int_t)range_length(trial.panel), "threads",
                                  (int)pool_size(measurement->backend->base.pool), "seconds",
                                  seconds, "bytes_per_second", rate, "share_of_link",
                                  rate / measurement->link_rate));
    return true;
}

json_t *opencl_measure(const struct device_info *info, struct pool *pool, struct monitor *monitor,
                       struct error *error)
{
    const struct device_set set = {1, {*info}};
    struct measurement measurement = {
        .backend = opencl_backend_create(&set, kernels_best(), 1, UINT64_MAX, error)};
    if (!measurement.backend)
        return NULL;
    measurement.backend->base.pool = pool;
    measurement.backend->devices->kernel_seconds = measurement.kernel_seconds;
    measurement.report = json_pack("{si so sb sn s{}}", "index", (int)info->index, "name",
                                   json_text(info->name), "passed", false, "error", "lanes");
    bool ok = opencl_backend_start(measurement.backend, LANE_I16, error);
    json_object_set_new(measurement.report, "startup_seconds",
                        json_real(measurement.backend->startup_seconds));
    for (enum lane_type type = 0; ok && type < LANE_TYPES; type++)
        ok = monitor_check(monitor, error) && measure_lanes(&measurement, type, error);
    ok = ok && measure_link(&measurement, error) && measure_cpa(&measurement, error);
    json_object_set_new(measurement.report, ok ? "passed" : "error",
                        ok ? json_true() : json_text(error->message));
    opencl_backend_destroy(measurement.backend);
    return measurement.report;
}
