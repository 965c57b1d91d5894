#include "backend/opencl/api.h"

#include <dlfcn.h>
#include <string.h>

#include "base/memory.h"

struct opencl_api opencl;
static bool loaded;

bool opencl_is_loaded(void)
{
    return loaded;
}

bool opencl_load(struct error *error)
{
#define SYMBOL(name) {#name, offsetof(struct opencl_api, name)},
    static const struct {
        const char *name;
        size_t offset;
    } symbols[] = {OPENCL_FUNCTIONS(SYMBOL)};
    if (loaded)
        return true;
    /* Global, so that a preloaded layer such as a profiler or Oclgrind comes first. */
    if (!dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_GLOBAL))
        return fail_run(error, "no OpenCL loader is installed (%s)", dlerror());
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        void *address = dlsym(RTLD_DEFAULT, symbols[i].name);
        if (!address)
            return fail_run(error, "the OpenCL loader lacks %s", symbols[i].name);
        memcpy((char *)&opencl + symbols[i].offset, &address, sizeof address);
    }
    loaded = true;
    return true;
}

void opencl_set_error(cl_int status, const char *call, struct error *error)
{
#define NAMED(code)                                                                                \
    {                                                                                              \
        code, #code                                                                                \
    }
    static const struct {
        cl_int code;
        const char *name;
    } names[] = {
        NAMED(CL_DEVICE_NOT_FOUND),
        NAMED(CL_DEVICE_NOT_AVAILABLE),
        NAMED(CL_COMPILER_NOT_AVAILABLE),
        NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE),
        NAMED(CL_OUT_OF_RESOURCES),
        NAMED(CL_OUT_OF_HOST_MEMORY),
        NAMED(CL_BUILD_PROGRAM_FAILURE),
        NAMED(CL_MAP_FAILURE),
        NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
        NAMED(CL_INVALID_VALUE),
        NAMED(CL_INVALID_COMMAND_QUEUE),
        NAMED(CL_INVALID_BINARY),
        NAMED(CL_INVALID_WORK_GROUP_SIZE),
        NAMED(CL_INVALID_BUFFER_SIZE),
    };
    const char *name = "an error";
    for (size_t i = 0; i < COUNT_OF(names); i++)
        name = names[i].code == status ? names[i].name : name;
    error_set(error, ERROR_FAILED, NULL, "%s gave %s (%d)", call, name, status);
}
