/* `devices` and `version`: what this program is, and what it can use here. */
#include <inttypes.h>

#include "base/machine.h"
#include "capture.h"
#include "cli/commands.h"
#include "cli/opencl_devices.h"
#include "cli/terminal.h"
#include "kernels.h"

static json_t *list_backends(void)
{
    json_t *backends = json_array();
    for (enum isa isa = ISA_COUNT; isa-- > 0;)
        json_array_append_new(backends,
                              json_pack("{s:s, s:b, s:s?, s:b}", "name", isa_name(isa), "usable",
                                        !isa_obstacle(isa), "reason", isa_obstacle(isa), "auto",
                                        isa == kernels_best()->isa));
    return backends;
}

static void print_devices(const json_t *document)
{
    const json_t *backends = json_object_get(document, "backends");
    for (size_t i = 0; i < json_array_size(backends); i++) {
        const json_t *backend = json_array_get(backends, i);
        say_row(i ? "" : "back ends", "%-7s %s%s%s", text_of(backend, "name"),
                flag_of(backend, "usable") ? "usable" : "unusable: ", text_of(backend, "reason"),
                flag_of(backend, "auto") ? ", and what auto takes on the CPU" : "");
    }
    print_opencl_devices(document);
    say_row("cores", "%" PRIu64, count_of(document, "cores"));
    say_row("memory", "%s", format_size(count_of(document, "memory_bytes")).text);
    const json_t *drivers = json_object_get(document, "capture");
    for (size_t i = 0; i < json_array_size(drivers); i++) {
        const json_t *driver = json_array_get(drivers, i);
        bool usable = flag_of(driver, "usable");
        say_row(i ? "" : "capture", "%-7s %s: %s%s%s", text_of(driver, "driver"),
                usable ? "usable" : "unusable", text_of(driver, usable ? "name" : "reason"),
                *text_of(driver, "serial") ? "; serial = " : "", text_of(driver, "serial"));
    }
    if (json_array_size(drivers) == 1)
        say_row("", "no scope is attached to USB");
}

bool command_devices(const struct request *request, struct reply *reply, struct error *error)
{
    reply->document = json_pack("{s:o, s:i, s:I, s:o}", "backends", list_backends(), "cores",
                                (int)machine_cores(), "memory_bytes", (json_int_t)machine_memory(),
                                "capture", capture_list_devices());
    if (!add_opencl_devices(request, reply, error)) {
        json_decref(reply->document);
        reply->document = NULL;
        return false;
    }
    if (!request->has[FLAG_JSON])
        print_devices(reply->document);
    return reply->document || fail_run(error, "out of memory");
}

bool command_version(const struct request *request, struct reply *reply, struct error *error)
{
    reply->document = json_pack("{s:s}", "version", TRACEMILL_VERSION);
    if (!request->has[FLAG_JSON])
        say("tracemill %s", TRACEMILL_VERSION);
    return reply->document || fail_run(error, "out of memory");
}
