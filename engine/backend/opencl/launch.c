#include "backend/opencl/launch.h"

#include <stdlib.h>

#include "base/memory.h"
#include "opencl/layout.h"

/* The largest group that divides every launch of the kernel, and is no more than a GPU needs. */
static size_t wanted_group_size(enum kernel_id kernel, enum lane_type type)
{
    return kernel == KERNEL_FOLD_MOMENTS || kernel == KERNEL_POWER_SUMS ||
                   kernel == KERNEL_TRACE_GUESS
               ? lane_count(type)
               : (size_t)FINISH_GROUP;
}

bool launcher_open(struct launcher *launcher, const struct device *device, enum lane_type type,
                   struct error *error)
{
    *launcher = (struct launcher){.device = device};
    const bool has_finish = device->info.has_fp64 &&
                            device->info.local_bytes >= sizeof(double[FINISH_ROWS][FINISH_LANES]);
    for (enum kernel_id id = 0; id < (has_finish ? KERNEL_COUNT : KERNEL_STRIP_PEAKS); id++) {
        cl_int status;
        size_t most = 0;
        launcher->kernels[id] =
            opencl.clCreateKernel(device->programs[type].handle, kernel_names[id], &status);
        if (!opencl_check(status, "clCreateKernel", error) ||
            !opencl_call(error, clGetKernelWorkGroupInfo, launcher->kernels[id], device->id,
                         CL_KERNEL_WORK_GROUP_SIZE, sizeof most, &most, NULL))
            return false;
        size_t size = wanted_group_size(id, type);
        while (size > 1 && (size > most || size > device->info.group_size))
            size /= 2;
        launcher->group_sizes[id] = size;
    }
    launcher->can_finish = launcher->group_sizes[KERNEL_STRIP_PEAKS] == (size_t)FINISH_GROUP;
    return true;
}

void launcher_close(struct launcher *launcher)
{
    for (size_t id = 0; id < KERNEL_COUNT; id++) {
        if (launcher->kernels[id])
            opencl.clReleaseKernel(launcher->kernels[id]);
    }
}

static double seconds_of(cl_event event)
{
    cl_ulong start = 0;
    cl_ulong end = 0;
    opencl.clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
    opencl.clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    return (double)(end - start) * 1e-9;
}

static cl_int outcome_of(cl_event event)
{
    cl_int outcome = CL_COMPLETE;
    cl_int waited = opencl.clWaitForEvents(1, &event);
    cl_int asked = opencl.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof outcome,
                                         &outcome, NULL);
    return outcome < 0 ? outcome : waited != CL_SUCCESS ? waited : asked;
}

bool pending_wait(struct pending *pending, const struct device *device, struct error *error)
{
    bool ok = true;
    for (size_t i = 0; i < pending->count; i++) {
        const struct pending_command *command = &pending->commands[i];
        const bool is_kernel = command->kernel < KERNEL_COUNT;
        cl_int outcome = outcome_of(command->event);
        ok = ok &&
             opencl_check(outcome, is_kernel ? kernel_names[command->kernel] : "a transfer", error);
        if (ok && is_kernel && device->kernel_seconds)
            device->kernel_seconds[command->kernel] += seconds_of(command->event);
        opencl.clReleaseEvent(command->event);
    }
    free(pending->commands);
    *pending = (struct pending){0};
    return ok;
}

/* It counts once the driver has taken it. */
static struct pending_command *next_command(struct pending *pending, enum kernel_id kernel,
                                            struct error *error)
{
    struct pending_command *grown =
        reallocate(pending->commands, pending->count + 1, sizeof *grown, error);
    if (!grown)
        return NULL;
    pending->commands = grown;
    grown[pending->count].kernel = kernel;
    return &grown[pending->count];
}

bool launch_transfer(const struct device *device, const struct pinned_pair *pair, size_t size,
                     struct pending *pending, struct error *error)
{
    struct pending_command *command = next_command(pending, KERNEL_COUNT, error);
    if (!command || !opencl_call(error, clEnqueueWriteBuffer, device->transfer, pair->on_device,
                                 CL_FALSE, 0, size, pair->host, 0, NULL, &command->event))
        return false;
    pending->count++;
    return opencl_call(error, clFlush, device->transfer);
}

bool launch_kernel(const struct launcher *launcher, const struct launch *launch,
                   struct pending *pending, struct error *error)
{
    cl_kernel kernel = launcher->kernels[launch->kernel];
    for (cl_uint i = 0; i < launch->argument_count; i++) {
        const struct argument *argument = &launch->arguments[i];
        const cl_uint number = (cl_uint)argument->number;
        if (number != argument->number)
            return fail_run(error, "an index of %s passes 2^32", kernel_names[launch->kernel]);
        if (!opencl_call(error, clSetKernelArg, kernel, i,
                         argument->buffer ? sizeof argument->buffer : sizeof number,
                         argument->buffer ? (const void *)&argument->buffer : &number))
            return false;
    }
    struct pending_command *command = next_command(pending, launch->kernel, error);
    if (!command)
        return false;
    const bool waits = pending->commands->kernel == KERNEL_COUNT;
    if (!opencl_call(error, clEnqueueNDRangeKernel, launcher->device->compute, kernel, 1, NULL,
                     &launch->items, &launcher->group_sizes[launch->kernel], waits,
                     waits ? &pending->commands->event : NULL, &command->event))
        return false;
    pending->count++;
    return true;
}
