/* Preloaded, this makes a real OpenCL device look smaller, or fail. It reads OPENCL_SHIM_...:
 *
 *   GPU, NO_FP64                        what the device claims to be
 *   BUFFER, MEMORY, LOCAL, GROUP        its limits; all but LOCAL are also enforced
 *   FAIL=NAME and AT=N                  the Nth call of that function fails; for clGetEventInfo,
 *                                       the Nth command turns out to have failed
 *   SPOIL=TEXT and WITH=TEXT            changes the kernels' source, keeping its length
 *   CRASH                               the driver crashes when it is first asked
 *   LOG=FILE                            gets a line for each call */
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/opencl/api.h"

#define SETTING(name) getenv("OPENCL_SHIM_" name)
#define REAL(name) (__extension__(__typeof__(name) *) real_function(#name))

static void *real_function(const char *name)
{
    return dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), name);
}

static size_t limit_of(const char *setting)
{
    return setting ? strtoull(setting, NULL, 10) : SIZE_MAX;
}

/* Each device has a context of its own. Buffers are made and released by one thread. */
static size_t *memory_used(cl_context context)
{
    static cl_context contexts[16];
    static size_t used[16];
    size_t i = 0;
    while (i < 15 && contexts[i] && contexts[i] != context)
        i++;
    contexts[i] = context;
    return &used[i];
}

static bool fails(const char *name)
{
    static atomic_size_t calls;
    FILE *log = SETTING("LOG") ? fopen(SETTING("LOG"), "a") : NULL;
    if (log) {
        fprintf(log, "%s\n", name);
        fclose(log);
    }
    const char *failing = SETTING("FAIL");
    return failing && strcmp(failing, name) == 0 && ++calls == limit_of(SETTING("AT"));
}

cl_int clGetPlatformIDs(cl_uint num_entries, cl_platform_id *platforms, cl_uint *num_platforms)
{
    if (SETTING("CRASH"))
        raise(SIGKILL);
    return fails(__func__) ? CL_OUT_OF_HOST_MEMORY
                           : REAL(clGetPlatformIDs)(num_entries, platforms, num_platforms);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name, size_t param_value_size,
                       void *param_value, size_t *param_value_size_ret)
{
    const struct {
        cl_device_info what;
        const char *setting;
        cl_ulong value;
    } claims[] = {
        {CL_DEVICE_TYPE, SETTING("GPU"), CL_DEVICE_TYPE_GPU},
        {CL_DEVICE_HOST_UNIFIED_MEMORY, SETTING("GPU"), CL_FALSE},
        {CL_DEVICE_DOUBLE_FP_CONFIG, SETTING("NO_FP64"), 0},
        {CL_DEVICE_MAX_MEM_ALLOC_SIZE, SETTING("BUFFER"), limit_of(SETTING("BUFFER"))},
        {CL_DEVICE_GLOBAL_MEM_SIZE, SETTING("MEMORY"), limit_of(SETTING("MEMORY"))},
        {CL_DEVICE_LOCAL_MEM_SIZE, SETTING("LOCAL"), limit_of(SETTING("LOCAL"))},
        {CL_DEVICE_MAX_WORK_GROUP_SIZE, SETTING("GROUP"), limit_of(SETTING("GROUP"))},
    };
    for (size_t i = 0; i < sizeof claims / sizeof *claims; i++) {
        if (claims[i].what == param_name && claims[i].setting &&
            param_value_size == sizeof(cl_ulong)) {
            memcpy(param_value, &claims[i].value, sizeof(cl_ulong));
            return CL_SUCCESS;
        }
    }
    return REAL(clGetDeviceInfo)(device, param_name, param_value_size, param_value,
                                 param_value_size_ret);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_ptr,
                      cl_int *errcode_ret)
{
    *memory_used(context) += flags & CL_MEM_ALLOC_HOST_PTR ? 0 : size;
    *errcode_ret = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    if (fails(__func__) || size > limit_of(SETTING("BUFFER")) ||
        *memory_used(context) > limit_of(SETTING("MEMORY")))
        return NULL;
    return REAL(clCreateBuffer)(context, flags, size, host_ptr, errcode_ret);
}

cl_int clReleaseMemObject(cl_mem memobj)
{
    size_t size = 0;
    cl_mem_flags flags = 0;
    cl_context context = NULL;
    REAL(clGetMemObjectInfo)(memobj, CL_MEM_SIZE, sizeof size, &size, NULL);
    REAL(clGetMemObjectInfo)(memobj, CL_MEM_FLAGS, sizeof flags, &flags, NULL);
    REAL(clGetMemObjectInfo)(memobj, CL_MEM_CONTEXT, sizeof context, &context, NULL);
    *memory_used(context) -= flags & CL_MEM_ALLOC_HOST_PTR ? 0 : size;
    return REAL(clReleaseMemObject)(memobj);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *errcode_ret)
{
    (void)fails(__func__);
    char *source = strdup(strings[0]);
    const char *spoil = SETTING("SPOIL");
    const char *with = SETTING("WITH");
    char *place = source && spoil && with ? strstr(source, spoil) : NULL;
    for (size_t i = 0; place && with[i]; i++)
        place[i] = with[i];
    const char *sources[] = {source};
    cl_program program =
        REAL(clCreateProgramWithSource)(context, count, sources, lengths, errcode_ret);
    free(source);
    return program;
}

#define AFTER_EVENTS                                                                               \
    cl_uint num_events_in_wait_list, const cl_event *event_wait_list, cl_event *event
#define PASS_EVENTS num_events_in_wait_list, event_wait_list, event

cl_int clEnqueueWriteBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_write,
                            size_t offset, size_t size, const void *ptr, AFTER_EVENTS)
{
    return fails(__func__) ? CL_OUT_OF_RESOURCES
                           : REAL(clEnqueueWriteBuffer)(command_queue, buffer, blocking_write,
                                                        offset, size, ptr, PASS_EVENTS);
}

cl_int clEnqueueReadBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_read,
                           size_t offset, size_t size, void *ptr, AFTER_EVENTS)
{
    return fails(__func__) ? CL_OUT_OF_RESOURCES
                           : REAL(clEnqueueReadBuffer)(command_queue, buffer, blocking_read, offset,
                                                       size, ptr, PASS_EVENTS);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel, cl_uint work_dim,
                              const size_t *global_work_offset, const size_t *global_work_size,
                              const size_t *local_work_size, AFTER_EVENTS)
{
    if (*local_work_size > limit_of(SETTING("GROUP")))
        return CL_INVALID_WORK_GROUP_SIZE;
    return fails(__func__)
               ? CL_OUT_OF_RESOURCES
               : REAL(clEnqueueNDRangeKernel)(command_queue, kernel, work_dim, global_work_offset,
                                              global_work_size, local_work_size, PASS_EVENTS);
}

cl_int clGetEventInfo(cl_event event, cl_event_info param_name, size_t param_value_size,
                      void *param_value, size_t *param_value_size_ret)
{
    cl_int status = REAL(clGetEventInfo)(event, param_name, param_value_size, param_value,
                                         param_value_size_ret);
    if (param_name == CL_EVENT_COMMAND_EXECUTION_STATUS && fails(__func__))
        *(cl_int *)param_value = CL_OUT_OF_RESOURCES;
    return status;
}
