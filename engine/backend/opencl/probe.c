#include "backend/opencl/probe.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

#define MAX_PLATFORMS 16
#define LEAST_BUFFER_BYTES MIB /* what even the embedded profile promises */

/* A number of any width lands in the low bytes; what the driver does not answer is 0. */
static uint64_t device_number(cl_device_id device, cl_device_info what)
{
    uint64_t value = 0;
    return opencl.clGetDeviceInfo(device, what, sizeof value, &value, NULL) == CL_SUCCESS ? value
                                                                                          : 0;
}

/* Of the device, or of the platform where that is NULL. Some drivers pad their names. */
static json_t *describe(cl_platform_id platform, cl_device_id device, cl_uint what)
{
    char text[1024] = "";
    if (device)
        opencl.clGetDeviceInfo(device, what, sizeof text - 1, text, NULL);
    else
        opencl.clGetPlatformInfo(platform, what, sizeof text - 1, text, NULL);
    for (size_t length = strlen(text); length > 0 && text[length - 1] == ' ';)
        text[--length] = '\0';
    return json_text(text + strspn(text, " "));
}

/* A simulator claims every type at once. */
static const char *type_name(cl_device_type type)
{
    return type & CL_DEVICE_TYPE_CPU ? "cpu" : type & CL_DEVICE_TYPE_GPU ? "gpu" : "accelerator";
}

static const char *obstacle_of(cl_device_id device, const char *version)
{
    if (!device_number(device, CL_DEVICE_AVAILABLE))
        return "its driver says that it is not available";
    if (!device_number(device, CL_DEVICE_COMPILER_AVAILABLE))
        return "its driver has no compiler";
    if (!version || strncmp(version, "OpenCL 1.0", 10) == 0 ||
        strncmp(version, "OpenCL 1.1", 10) == 0)
        return "it is older than OpenCL 1.2";
    if (!device_number(device, CL_DEVICE_ENDIAN_LITTLE))
        return "it is big-endian";
    if (device_number(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE) < LEAST_BUFFER_BYTES)
        return "its buffers are smaller than 1 MiB";
    return NULL;
}

static json_t *describe_device(cl_device_id device, size_t index, size_t platform)
{
    static const struct {
        const char *key;
        cl_device_info what;
    } limits[] = {
        {"compute_units", CL_DEVICE_MAX_COMPUTE_UNITS},
        {"clock_mhz", CL_DEVICE_MAX_CLOCK_FREQUENCY},
        {"memory_bytes", CL_DEVICE_GLOBAL_MEM_SIZE},
        {"buffer_bytes", CL_DEVICE_MAX_MEM_ALLOC_SIZE},
        {"local_bytes", CL_DEVICE_LOCAL_MEM_SIZE},
        {"group_size", CL_DEVICE_MAX_WORK_GROUP_SIZE},
    };
    json_t *entry = json_pack(
        "{si si ss so so so so}", "index", (int)index, "platform", (int)platform, "type",
        type_name(device_number(device, CL_DEVICE_TYPE)), "name",
        describe(NULL, device, CL_DEVICE_NAME), "vendor", describe(NULL, device, CL_DEVICE_VENDOR),
        "version", describe(NULL, device, CL_DEVICE_VERSION), "driver",
        describe(NULL, device, CL_DRIVER_VERSION));
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        json_object_set_new(entry, limits[i].key,
                            json_integer((json_int_t)device_number(device, limits[i].what)));
    const char *obstacle =
        obstacle_of(device, json_string_value(json_object_get(entry, "version")));
    json_object_set_new(entry, "fp64",
                        json_boolean(device_number(device, CL_DEVICE_DOUBLE_FP_CONFIG)));
    json_object_set_new(entry, "shares_memory",
                        json_boolean(device_number(device, CL_DEVICE_HOST_UNIFIED_MEMORY)));
    json_object_set_new(entry, "usable", json_boolean(!obstacle));
    json_object_set_new(entry, "reason", json_text(obstacle));
    return entry;
}

static void add_platform(json_t *list, cl_platform_id platform, cl_device_id ids[MAX_DEVICES])
{
    json_t *platforms = json_object_get(list, "platforms");
    json_t *devices = json_object_get(list, "devices");
    const size_t first = json_array_size(devices);
    cl_uint count = 0;
    if (opencl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, (cl_uint)(MAX_DEVICES - first),
                              ids + first, &count) != CL_SUCCESS)
        count = 0;
    for (size_t i = first; i < first + count && i < MAX_DEVICES; i++)
        json_array_append_new(devices, describe_device(ids[i], i, json_array_size(platforms)));
    json_array_append_new(
        platforms, json_pack("{so so so}", "name", describe(platform, NULL, CL_PLATFORM_NAME),
                             "vendor", describe(platform, NULL, CL_PLATFORM_VENDOR), "version",
                             describe(platform, NULL, CL_PLATFORM_VERSION)));
}

json_t *opencl_empty_list(const char *reason)
{
    return json_pack("{s[] s[] so}", "platforms", "devices", "reason", json_text(reason));
}

json_t *opencl_probe(cl_device_id ids[MAX_DEVICES])
{
    struct error error;
    if (!opencl_load(&error))
        return opencl_empty_list(error.message);
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    if (opencl.clGetPlatformIDs(MAX_PLATFORMS, platforms, &count) != CL_SUCCESS || count == 0)
        return opencl_empty_list("no OpenCL platform is installed");
    json_t *list = opencl_empty_list(NULL);
    for (cl_uint i = 0; i < count && i < MAX_PLATFORMS; i++)
        add_platform(list, platforms[i], ids);
    if (json_array_size(json_object_get(list, "devices")) == 0)
        json_object_set_new(list, "reason", json_string("no OpenCL platform has a device"));
    return list;
}
