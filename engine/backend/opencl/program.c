#include "backend/opencl/program.h"

#include <stdlib.h>
#include <string.h>

#include "base/cache.h"
#include "base/memory.h"
#include "base/text.h"
#include "opencl/layout.h"
#include "opencl/source.h"

#define QUOTED_LOG 1500 /* characters; the first errors are the ones that matter */

_Static_assert(TABLE_ROWS == CLASSES && ROW_VECTORS * 16 == TILE_ROW_BYTES, "as in tile.h");

struct build_options {
    char text[128];
};

/* Floats in integer arithmetic are too much code to unroll eight times. */
unsigned program_item_vectors(const struct device_info *info, enum lane_type type)
{
    return info->is_gpu || (lane_is_float(type) && !info->has_fp64) ? 1 : ROW_VECTORS;
}

static struct build_options options_for(const struct device *device, enum lane_type type)
{
    struct build_options options = {""};
    text_append(
        options.text, sizeof options.text,
        "-cl-std=CL1.2 -w -DLANE_BYTES=%zu -DFLOAT_LANES=%d -DHAS_FP64=%d -DITEM_VECTORS=%u",
        lane_size(type), lane_is_float(type), device->info.has_fp64,
        program_item_vectors(&device->info, type));
    return options;
}

static char *cache_key(const struct device *device, enum lane_type type)
{
    struct error ignored;
    return text_format(&ignored, "%s\n%s\n%s\n%s", device->info.name, device->info.driver,
                       options_for(device, type).text, (const char *)opencl_source);
}

static cl_int compile(cl_program program, const struct device *device, enum lane_type type)
{
    return opencl.clBuildProgram(program, 1, &device->id, options_for(device, type).text, NULL,
                                 NULL);
}

static cl_program load_cached(const struct device *device, enum lane_type type)
{
    char *key = cache_key(device, type);
    size_t size = 0;
    unsigned char *binary = key ? cache_load("program", key, &size) : NULL;
    const unsigned char *binaries[] = {binary};
    cl_program program = binary ? opencl.clCreateProgramWithBinary(device->context, 1, &device->id,
                                                                   &size, binaries, NULL, NULL)
                                : NULL;
    if (program && compile(program, device, type) != CL_SUCCESS) {
        opencl.clReleaseProgram(program);
        program = NULL;
    }
    free(binary);
    free(key);
    return program;
}

static void append_build_log(cl_program program, const struct device *device, struct error *error)
{
    struct error ignored;
    size_t size = 0;
    opencl.clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = allocate(size + 1, 1, &ignored);
    if (!log)
        return;
    opencl.clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    char *path = cache_store_text("build-log", log);
    for (char *at = log; (at = strpbrk(at, "\r\n\t"));)
        *at = ' ';
    text_append(error->message, sizeof error->message, ", with the build log \"%.*s%s\"%s%s",
                QUOTED_LOG, log, strlen(log) > QUOTED_LOG ? "..." : "",
                path ? ", which is whole in " : "", path ? path : "");
    free(path);
    free(log);
}

bool program_build(struct device *device, enum lane_type type, struct error *error)
{
    struct program *program = &device->programs[type];
    program->handle = load_cached(device, type);
    program->from_cache = program->handle != NULL;
    if (program->from_cache)
        return true;
    cl_int status;
    const char *source = (const char *)opencl_source;
    program->handle = opencl.clCreateProgramWithSource(device->context, 1, &source, NULL, &status);
    if (!opencl_check(status, "clCreateProgramWithSource", error))
        return false;
    if (opencl_check(compile(program->handle, device, type), "clBuildProgram", error))
        return true;
    append_build_log(program->handle, device, error);
    return false;
}

static void store_binary(cl_program program, const char *key)
{
    struct error ignored;
    size_t size = 0;
    opencl.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    unsigned char *binary = size ? allocate(size, 1, &ignored) : NULL;
    if (binary && opencl.clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary,
                                          NULL) == CL_SUCCESS)
        cache_store("program", key, binary, size);
    free(binary);
}

void program_record_test(struct device *device, enum lane_type type, bool passed)
{
    struct program *program = &device->programs[type];
    char *key = cache_key(device, type);
    program->tested = passed;
    if (key && !passed)
        cache_forget("program", key);
    else if (key && !program->from_cache)
        store_binary(program->handle, key);
    free(key);
}
