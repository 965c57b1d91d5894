#include "backend/choice.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/cpu.h"
#include "backend/opencl/backend.h"
#include "base/memory.h"
#include "base/text.h"

/* The cost model, in seconds. It leaves out reading, which both sides do. The CPU's figures are for
 * one thread of AVX2; a GPU's are cautious guesses. */
#define CPU_PER_BYTE 0.025e-9 /* for each class table, and as much again for the moments */
#define CPU_PER_CELL 0.7e-6   /* to clear and finish the 256 sums of one sample */
#define COPY_PER_BYTE 0.15e-9 /* into a stage */
#define GPU_STARTUP 0.5       /* for each device: its driver, its kernels and its self-test */
#define LINK_PER_BYTE 0.1e-9
#define CARD_PER_BYTE 0.004e-9
#define BUILT_IN_PER_BYTE 0.04e-9
#define CARD_PER_CELL 0.1e-6
#define SCALAR_SLOWDOWN 5
#define EMULATION_SLOWDOWN 30

static double bytes_of(const struct workload *work, uint64_t samples)
{
    return (double)work->traces * (double)samples * (double)lane_size(work->type);
}

static double cpu_seconds(const struct backend_choice *choice, const struct workload *work)
{
    const double seconds = bytes_of(work, work->samples + work->cells) * CPU_PER_BYTE +
                           (double)work->cells * CPU_PER_CELL;
    return seconds * (choice->cpu.kernels->isa == ISA_SCALAR ? SCALAR_SLOWDOWN : 1) / work->threads;
}

/* Copying, the link and the kernels overlap, and the slowest device sets the pace. */
static double gpu_seconds(const struct device_set *set, const struct workload *work)
{
    const double bytes = bytes_of(work, work->samples);
    double slowest = 0;
    for (size_t i = 0; i < set->count; i++) {
        const struct device_info *info = &set->devices[i];
        const double kernels =
            bytes_of(work, work->samples + work->cells) *
            (info->shares_memory ? BUILT_IN_PER_BYTE : CARD_PER_BYTE) *
            (lane_is_float(work->type) && !info->has_fp64 ? EMULATION_SLOWDOWN : 1);
        const double flow = fmax(fmax(kernels, bytes * LINK_PER_BYTE) / (double)set->count,
                                 bytes * COPY_PER_BYTE / work->threads);
        const bool finishes_fast = info->has_fp64 && !info->shares_memory;
        const double per_cell = finishes_fast ? CARD_PER_CELL : CPU_PER_CELL / work->threads;
        slowest = fmax(slowest, flow + (double)work->cells * per_cell);
    }
    return (double)set->count * GPU_STARTUP + slowest;
}

void choice_open(struct backend_choice *choice, const struct backend_config *config,
                 struct warnings *warnings)
{
    *choice = (struct backend_choice){
        .config = config, .warnings = warnings, .cpu = cpu_backend(config->kernels)};
}

void choice_close(struct backend_choice *choice)
{
    opencl_backend_destroy(choice->opencl);
    choice->opencl = NULL;
}

struct backend *choice_backend(struct backend_choice *choice)
{
    if (!choice->opencl)
        return &choice->cpu;
    choice->opencl->base.pool = choice->cpu.pool;
    return &choice->opencl->base;
}

const char *choice_name(const struct backend_choice *choice)
{
    return choice->opencl ? choice->opencl->base.name : choice->cpu.name;
}

/* A job that insists on a device is not refused on the word of an old list. */
static bool pick_devices(const struct backend_config *config, struct device_set *set,
                         struct error *error)
{
    const bool insists = config->use == DEVICE_ALWAYS || config->device;
    bool ok = false;
    for (int fresh = 0; !ok && fresh <= insists; fresh++) {
        json_t *list = device_list_get(fresh);
        ok = device_list_pick(list, config->device, set, error);
        json_decref(list);
    }
    return ok;
}

/* Either way it gives the reason. */
static bool gpu_is_better(struct backend_choice *choice, const struct device_set *set,
                          const struct workload *work)
{
    for (size_t i = 0; i < set->count; i++) {
        if (!set->devices[i].is_gpu) {
            text_append(choice->reason, sizeof choice->reason, "OpenCL device %u (%s) is not a GPU",
                        set->devices[i].index, set->devices[i].name);
            return false;
        }
    }
    const double gpu = gpu_seconds(set, work);
    const double cpu = cpu_seconds(choice, work);
    text_append(choice->reason, sizeof choice->reason,
                "the sums should take %.1f s on the GPU, with its start, and %.1f s on the CPU",
                gpu, cpu);
    return gpu < cpu;
}

static bool take_devices(struct backend_choice *choice, const struct device_set *set,
                         const struct workload *work, struct error *error)
{
    choice->opencl =
        opencl_backend_create(set, choice->cpu.kernels, work->sums_count, work->budget, error);
    return choice->opencl != NULL;
}

static bool choose_automatically(struct backend_choice *choice, struct device_set *set,
                                 const struct workload *work, struct error *error)
{
    const char *device = choice->config->device;
    if (!device && cpu_seconds(choice, work) < GPU_STARTUP) {
        text_append(choice->reason, sizeof choice->reason,
                    "the job is too small to repay starting a GPU");
        return true;
    }
    if (!pick_devices(choice->config, set, error)) {
        if (strcmp(error->setting, "job.device") == 0)
            return false;
        text_append(choice->reason, sizeof choice->reason, "%s", error->message);
    } else if (gpu_is_better(choice, set, work)) {
        return take_devices(choice, set, work, error);
    }
    return !device ||
           warnings_add(choice->warnings, error,
                        "job.device is not used, since %s; backend = opencl insists on it",
                        choice->reason);
}

bool choice_make(struct backend_choice *choice, const struct workload *work, struct error *error)
{
    if (choice->config->use == DEVICE_NEVER)
        return true;
    struct device_set *set = allocate(1, sizeof *set, error);
    bool ok = set != NULL;
    if (ok && choice->config->use == DEVICE_IF_FASTER) {
        ok = choose_automatically(choice, set, work, error);
    } else if (ok) {
        ok = pick_devices(choice->config, set, error) && take_devices(choice, set, work, error);
        if (!ok && strcmp(error->setting, "job.backend") == 0)
            error_set(error, ERROR_INPUT, "job.backend",
                      "opencl cannot run here: %s; use auto, or see `tracemill devices`",
                      error->message);
    }
    free(set);
    return ok;
}

bool choice_may_fall_back(const struct backend_choice *choice)
{
    return choice->opencl && choice->config->use == DEVICE_IF_FASTER;
}

bool choice_device_failed(const struct backend_choice *choice)
{
    return choice->opencl && choice->opencl->failed;
}

bool choice_fall_back(struct backend_choice *choice, struct error *error)
{
    choice_close(choice);
    snprintf(choice->reason, sizeof choice->reason, "the GPU could not do the job");
    return warnings_add(choice->warnings, error, "the CPU takes over from the GPU: %s",
                        error->message);
}

void choice_describe(const struct backend_choice *choice, json_t *plan)
{
    const struct opencl_backend *device_backend = choice->opencl;
    json_t *devices = json_array();
    for (size_t i = 0; device_backend && i < device_backend->device_count; i++) {
        const struct device_info *info = &device_backend->devices[i].info;
        json_array_append_new(devices, json_pack("{si so so sb}", "index", (int)info->index, "name",
                                                 json_text(info->name), "driver",
                                                 json_text(info->driver), "fp64", info->has_fp64));
    }
    json_object_set_new(plan, "backend", json_string(choice_name(choice)));
    json_object_set_new(plan, "backend_reason", json_text(*choice->reason ? choice->reason : NULL));
    json_object_set_new(plan, "devices", devices);
    if (device_backend && device_backend->startup_seconds > 0)
        json_object_set_new(plan, "device_startup_seconds",
                            json_real(device_backend->startup_seconds));
}
