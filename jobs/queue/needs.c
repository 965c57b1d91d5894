#include "queue/needs.h"

#include <string.h>

#include "backend/opencl/device_list.h"
#include "base/text.h"
#include "pass/study.h"

#define STREAMING_BYTES (200 * MIB) /* a capture or an export */

static uint64_t bit_of(const json_t *device)
{
    return (uint64_t)1 << count_of(device, "index") % 64;
}

/* Devices of one name are alike, so the job may have whichever is free. */
static uint64_t devices_like(const json_t *planned)
{
    json_t *list = device_list_get(false);
    const json_t *devices = json_object_get(list, "devices");
    uint64_t bits = bit_of(planned);
    for (size_t i = 0; i < json_array_size(devices); i++) {
        const json_t *device = json_array_get(devices, i);
        if (strcmp(text_of(device, "name"), text_of(planned, "name")) == 0 &&
            flag_of(device, "usable"))
            bits |= bit_of(device);
    }
    json_decref(list);
    return bits;
}

struct needs needs_of(const struct job *job, const json_t *document)
{
    const json_t *plan = json_object_get(document, "plan");
    const json_t *devices = json_object_get(plan, "devices");
    struct needs needs = {.threads = job->threads, .memory = count_of(plan, "memory_bytes")};
    if (job->analysis_count && !needs.memory) { /* its input has yet to be made */
        needs.memory = job->memory ? job->memory : study_default_budget();
        needs.gpus = job->backend == BACKEND_OPENCL ? UINT64_MAX : 0;
    }
    if (job->has_capture || job->export_count)
        needs.memory = max_u64(needs.memory, STREAMING_BYTES);
    for (size_t i = 0; i < json_array_size(devices); i++)
        needs.gpus |= bit_of(json_array_get(devices, i));
    needs.takes_any_gpu = !job->device && json_array_size(devices) == 1;
    if (needs.takes_any_gpu)
        needs.gpus = devices_like(json_array_get(devices, 0));
    return needs;
}

/* A job that wants more than there is runs once it has all. One on a GPU mostly waits for it, and
 * holds no core unless it asks for some. Any other starts once half of the cores are free. */
bool resources_take(struct resources *free, struct resources total, struct needs needs,
                    struct resources *taken)
{
    const uint64_t usable = needs.gpus & free->gpus;
    *taken = (struct resources){
        .cores = needs.threads ? min_u64(needs.threads, total.cores)
                 : needs.gpus  ? 0
                               : max_u64(free->cores, divide_up(total.cores, 2)),
        .memory = min_u64(needs.memory, total.memory),
        .gpus = needs.takes_any_gpu && usable ? usable & ~(usable - 1) : needs.gpus,
    };
    const bool fits = taken->cores <= free->cores && taken->memory <= free->memory &&
                      (taken->gpus & ~free->gpus) == 0;
    free->cores -= min_u64(free->cores, taken->cores);
    free->memory -= min_u64(free->memory, taken->memory);
    free->gpus &= ~taken->gpus;
    return fits;
}
