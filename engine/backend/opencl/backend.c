#include "backend/opencl/backend.h"

#include <signal.h>
#include <stdlib.h>

#include "backend/opencl/program.h"
#include "backend/opencl/self_test.h"
#include "backend/opencl/sums.h"
#include "base/clock.h"
#include "base/memory.h"

#define GPU_STAGE_BYTES                                                                            \
    (32 * MIB) /* about a millisecond of the link: far more than a launch takes */
#define CPU_STAGE_BYTES (1400 * KIB) /* two tiles with their indexes, which stay in cache */
#define BUDGET_PER_STAGE 32

struct opencl_backend *opencl_backend_create(const struct device_set *set,
                                             const struct kernels *kernels, size_t sums_count,
                                             uint64_t budget, struct error *error)
{
    struct opencl_backend *backend = allocate(1, sizeof *backend, error);
    struct device *devices = allocate(set->count, sizeof *devices, error);
    if (!backend || !devices) {
        free(backend);
        free(devices);
        return NULL;
    }
    for (size_t i = 0; i < set->count; i++)
        devices[i].info = set->devices[i];
    backend->base = (struct backend){
        .ops = &opencl_sums_ops, .name = "opencl", .kernels = kernels, .joins_replicas = true};
    backend->devices = devices;
    backend->device_count = set->count;
    backend->sums_count = sums_count;
    backend->stage_bytes = min_u64(set->devices->is_gpu ? GPU_STAGE_BYTES : CPU_STAGE_BYTES,
                                   budget / BUDGET_PER_STAGE / max_u64(sums_count * set->count, 1));
    return backend;
}

void opencl_backend_destroy(struct opencl_backend *backend)
{
    if (!backend)
        return;
    for (size_t i = 0; i < backend->device_count; i++)
        device_close(&backend->devices[i]);
    free(backend->devices);
    free(backend);
}

bool opencl_blame(struct opencl_backend *backend, const struct device *device, struct error *error)
{
    backend->failed = true;
    error_prefix(error, "OpenCL device %u (%s)", device->info.index, device->info.name);
    return false;
}

static bool start_device(struct opencl_backend *backend, struct device *device, enum lane_type type,
                         struct error *error)
{
    if (device->programs[type].tested)
        return true;
    if (!(device->compute || device_open(device, error)) || !program_build(device, type, error))
        return opencl_blame(backend, device, error);
    bool passed = self_test(backend, device, type, SELF_TEST_QUICK, error);
    program_record_test(device, type, passed);
    backend->failed |= !passed;
    return passed;
}

bool opencl_backend_start(struct opencl_backend *backend, enum lane_type type, struct error *error)
{
    /* A driver's compiler may take these for itself, and the job would not stop cleanly. */
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ};
    struct sigaction actions[COUNT_OF(signals)];
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], NULL, &actions[i]);
    const double start = clock_seconds();
    bool ok = true;
    for (size_t i = 0; ok && i < backend->device_count; i++)
        ok = start_device(backend, &backend->devices[i], type, error);
    backend->startup_seconds += clock_seconds() - start;
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], &actions[i], NULL);
    return ok;
}
