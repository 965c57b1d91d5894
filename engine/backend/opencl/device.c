#include "backend/opencl/device.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

const char *const kernel_names[KERNEL_COUNT] = {"tile_moments", "fold_moments", "class_sums",
                                                "power_sums",   "strip_peaks",  "fold_peaks",
                                                "trace_guess"};

/* The plan was made for the device as it was listed, perhaps by an earlier process. */
static bool find_device(struct device *device, struct error *error)
{
    struct device_set *all = allocate(1, sizeof *all, error);
    if (!all)
        return false;
    cl_device_id ids[MAX_DEVICES];
    json_t *list = opencl_probe(ids);
    device_list_read(list, all);
    struct device_info *listed = &device->info;
    const struct device_info *found = &all->devices[listed->index];
    bool same = listed->index < all->count && strcmp(found->name, listed->name) == 0 &&
                found->has_fp64 == listed->has_fp64;
    if (same) {
        device->id = ids[listed->index];
        memcpy(listed->driver, found->driver, sizeof listed->driver);
    } else {
        device_list_forget();
    }
    json_decref(list);
    free(all);
    return same || fail_run(error, "it has changed or gone since it was listed");
}

static bool create_queue(struct device *device, cl_command_queue *queue, struct error *error)
{
    cl_int status;
    *queue = opencl.clCreateCommandQueue(device->context, device->id,
                                         device->kernel_seconds ? CL_QUEUE_PROFILING_ENABLE : 0,
                                         &status);
    return opencl_check(status, "clCreateCommandQueue", error);
}

bool device_open(struct device *device, struct error *error)
{
    if (!find_device(device, error))
        return false;
    cl_int status;
    device->context = opencl.clCreateContext(NULL, 1, &device->id, NULL, NULL, &status);
    return opencl_check(status, "clCreateContext", error) &&
           create_queue(device, &device->transfer, error) &&
           create_queue(device, &device->compute, error);
}

void device_close(struct device *device)
{
    for (size_t type = 0; type < LANE_TYPES; type++) {
        if (device->programs[type].handle)
            opencl.clReleaseProgram(device->programs[type].handle);
    }
    if (device->transfer)
        opencl.clReleaseCommandQueue(device->transfer);
    if (device->compute)
        opencl.clReleaseCommandQueue(device->compute);
    if (device->context)
        opencl.clReleaseContext(device->context);
    *device = (struct device){.info = device->info};
}

static cl_mem create_buffer(const struct device *device, cl_mem_flags flags, size_t size,
                            struct error *error)
{
    cl_int status;
    cl_mem buffer = opencl.clCreateBuffer(device->context, flags, size, NULL, &status);
    return opencl_check(status, "clCreateBuffer", error) ? buffer : NULL;
}

cl_mem device_allocate(const struct device *device, size_t size, struct error *error)
{
    return create_buffer(device, CL_MEM_READ_WRITE, size, error);
}

void device_release(cl_mem buffer)
{
    if (buffer)
        opencl.clReleaseMemObject(buffer);
}

bool device_write(const struct device *device, cl_mem buffer, size_t offset, size_t size,
                  const void *data, struct error *error)
{
    return opencl_call(error, clEnqueueWriteBuffer, device->compute, buffer, CL_TRUE, offset, size,
                       data, 0, NULL, NULL);
}

bool device_read(const struct device *device, cl_mem buffer, size_t offset, size_t size, void *data,
                 struct error *error)
{
    return opencl_call(error, clEnqueueReadBuffer, device->compute, buffer, CL_TRUE, offset, size,
                       data, 0, NULL, NULL);
}

/* The pinned buffer stays mapped and no kernel sees it: it is only the host's side of copies. */
bool pinned_open(struct pinned_pair *pair, const struct device *device, size_t size,
                 struct error *error)
{
    pair->on_device = create_buffer(device, CL_MEM_READ_ONLY, size, error);
    if (pair->on_device)
        pair->pinned =
            create_buffer(device, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, size, error);
    if (!pair->pinned)
        return false;
    cl_int status;
    pair->host =
        opencl.clEnqueueMapBuffer(device->transfer, pair->pinned, CL_TRUE,
                                  CL_MAP_READ | CL_MAP_WRITE, 0, size, 0, NULL, NULL, &status);
    return opencl_check(status, "clEnqueueMapBuffer", error);
}

void pinned_close(struct pinned_pair *pair, const struct device *device)
{
    if (pair->host) {
        opencl.clEnqueueUnmapMemObject(device->transfer, pair->pinned, pair->host, 0, NULL, NULL);
        opencl.clFinish(device->transfer);
    }
    device_release(pair->pinned);
    device_release(pair->on_device);
    *pair = (struct pinned_pair){0};
}
