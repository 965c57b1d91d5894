#include "cli/opencl_devices.h"

#include <inttypes.h>
#include <stdlib.h>

#include "backend/opencl/measure.h"
#include "base/machine.h"
#include "base/memory.h"
#include "cli/signals.h"
#include "cli/terminal.h"

static bool measure_devices(const struct device_set *set, struct reply *reply, struct error *error)
{
    struct monitor *monitor = watch_signals();
    struct pool *pool = pool_create(machine_cores(), error);
    json_t *reports = json_array();
    json_object_set_new(reply->document, "measured", reports);
    bool ok = pool != NULL;
    for (size_t i = 0; ok && i < set->count; i++) {
        json_t *report = opencl_measure(&set->devices[i], pool, monitor, error);
        ok = report && monitor_check(monitor, error);
        reply->status |= !flag_of(report, "passed");
        json_array_append_new(reports, report);
    }
    pool_destroy(pool);
    return ok;
}

bool add_opencl_devices(const struct request *request, struct reply *reply, struct error *error)
{
    const char *wanted = request->operand_count ? request->operands[0] : NULL;
    if (wanted && !request->has[FLAG_MEASURE])
        return fail_input(error, "\"%s\" has no effect without --measure; remove it", wanted);
    struct device_set *set = allocate(1, sizeof *set, error);
    if (!set)
        return false;
    json_t *list = device_list_get(true);
    const bool usable = device_list_pick(list, wanted, set, error);
    json_array_append_new(json_object_get(reply->document, "backends"),
                          json_pack("{ss sb so sb}", "name", "opencl", "usable", usable, "reason",
                                    json_text(usable ? NULL : error->message), "auto", false));
    json_object_set_new(reply->document, "opencl", list);
    bool ok = !request->has[FLAG_MEASURE] || (usable && measure_devices(set, reply, error));
    free(set);
    return ok;
}

static void print_device(const json_t *device)
{
    say_row("", "device %" PRIu64 ": %s (%s, driver %s)%s%s", count_of(device, "index"),
            text_of(device, "name"), text_of(device, "type"), text_of(device, "driver"),
            flag_of(device, "usable") ? "" : ", unusable: ", text_of(device, "reason"));
    say_row("", "  %s of memory, %s in one buffer, %s local",
            format_size(count_of(device, "memory_bytes")).text,
            format_size(count_of(device, "buffer_bytes")).text,
            format_size(count_of(device, "local_bytes")).text);
    say_row("", "  %" PRIu64 " compute units at %" PRIu64 " MHz, groups of %" PRIu64 ", %s fp64",
            count_of(device, "compute_units"), count_of(device, "clock_mhz"),
            count_of(device, "group_size"), flag_of(device, "fp64") ? "with" : "without");
}

static void print_measurement(const json_t *report)
{
    say_row("measured", "device %" PRIu64 ": %s%s", count_of(report, "index"),
            flag_of(report, "passed") ? "every kernel agrees with the CPU" : "FAILED: ",
            text_of(report, "error"));
    const char *name;
    json_t *lanes;
    json_object_foreach(json_object_get(report, "lanes"), name, lanes)
    {
        const json_t *rates = json_object_get(lanes, "samples_per_second");
        say_row("", "  %-7s  moments %.3g, 16 class tables %.3g Gsamples/s", name,
                number_of(rates, "tile_moments") / 1e9, number_of(rates, "class_sums") / 1e9);
    }
    const json_t *cpa = json_object_get(report, "cpa");
    if (cpa)
        say_row("", "  pinned transfers %.3g GB/s; 16-byte CPA %.3g GB/s, which is %.0f%% of that",
                number_of(report, "link_bytes_per_second") / 1e9,
                number_of(cpa, "bytes_per_second") / 1e9, 100 * number_of(cpa, "share_of_link"));
}

void print_opencl_devices(const json_t *document)
{
    const json_t *platforms = json_object_get(json_object_get(document, "opencl"), "platforms");
    const json_t *devices = json_object_get(json_object_get(document, "opencl"), "devices");
    for (size_t i = 0; i < json_array_size(platforms); i++) {
        const json_t *platform = json_array_get(platforms, i);
        say_row(i ? "" : "OpenCL", "%s, %s", text_of(platform, "name"),
                text_of(platform, "version"));
        for (size_t j = 0; j < json_array_size(devices); j++) {
            if (count_of(json_array_get(devices, j), "platform") == i)
                print_device(json_array_get(devices, j));
        }
    }
    const json_t *reports = json_object_get(document, "measured");
    for (size_t i = 0; i < json_array_size(reports); i++)
        print_measurement(json_array_get(reports, i));
}
