/* The OpenCL back end: a CPU device against the native path, and a GPU against its link. */
#include <inttypes.h>
#include <string.h>

#include "bench/data.h"

#define BUDGET_MIB 256

static struct short_text find_device(struct bench *bench, const char *type, const char *reason)
{
    process_run(bench, WORDS("devices", "--json"));
    const json_t *devices =
        json_object_get(json_object_get(process_document(bench), "opencl"), "devices");
    for (size_t i = 0; i < json_array_size(devices); i++) {
        json_t *device = json_array_get(devices, i);
        struct short_text index = {""};
        if (!flag_of(device, "usable") || strcmp(text_of(device, "type"), type) != 0)
            continue;
        json_object_set(bench->record, "device", json_object_get(device, "name"));
        text_append(index.text, sizeof index.text, "%" PRIu64, count_of(device, "index"));
        return index;
    }
    bench_skip(bench, reason);
}

/* With no `device`, natively. */
static struct usage attack(struct bench *bench, const char *path, const char *device)
{
    write_job(bench, "[job]\nmemory = %dM\nbackend = %s%s\n[input]\npath = %s\n[cpa]\n", BUDGET_MIB,
              device ? "opencl\ndevice = " : bench->backend, device ? device : "", path);
    const struct usage usage = process_run(bench, WORDS("run", JOB_FILE));
    check_key(bench, read_result(bench), "cpa");
    return usage;
}

/* The driver's own memory is what it adds to a tiny job. */
static void against_native(struct bench *bench)
{
    const struct short_text device = find_device(bench, "cpu", "no OpenCL device is a CPU");
    const struct path_text tiny = data_store(bench, (struct store_shape){500, 64, NULL, NULL});
    const struct path_text path = data_store(bench, (struct store_shape)STANDARD_STORE);
    struct timings timings = {0};
    struct readings native = {0};
    attack(bench, path.text, device.text); /* builds the kernels */
    attack(bench, tiny.text, device.text);
    const double driver_mib =
        attack(bench, tiny.text, device.text).peak_mib - attack(bench, tiny.text, NULL).peak_mib;
    while (bench_wants_more(bench, &timings.seconds)) {
        timings_add(&timings, attack(bench, path.text, device.text));
        readings_add(&native, attack(bench, path.text, NULL).seconds);
    }
    bench_note_timings(bench, &timings);
    bench_note_scaled(bench, METRIC_TIMES_NATIVE, &timings.seconds, 1 / readings_median(&native));
    bench_note(bench, METRIC_DRIVER_MIB, driver_mib);
    bench_target(bench, METRIC_TIMES_NATIVE, 5);
    bench_target(bench, METRIC_PEAK_MIB, BUDGET_MIB + driver_mib);
}

static void against_link(struct bench *bench)
{
    const struct short_text device = find_device(bench, "gpu", "there is no GPU");
    process_run(bench, WORDS("devices", "--measure", device.text, "--json"));
    json_t *measured = json_array_get(json_object_get(process_document(bench), "measured"), 0);
    const json_t *cpa = json_object_get(measured, "cpa");
    json_object_set(bench->record, "measured", measured);
    bench_note(bench, METRIC_SECONDS, number_of(cpa, "seconds"));
    bench_note(bench, METRIC_SHARE_OF_LINK, number_of(cpa, "share_of_link"));
    bench_target(bench, METRIC_SHARE_OF_LINK, 0.7);
}

static const struct bench_case cases[] = {
    {"opencl-cpu", "CPA, 100,000 x 5,000, memory = 256M, on a CPU device", against_native, NULL,
     "standard", ON_BEST_CPU},
    {"opencl-gpu", "CPA on a GPU, from tiles in host memory", against_link, NULL, "standard",
     ON_BEST_CPU},
};

const struct bench_group device_cases = {"OpenCL", cases, COUNT_OF(cases)};
