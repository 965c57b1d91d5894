/* The OpenCL ICD loader, opened only when a job needs it. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "base/error.h"

/* clang-format off */
#define OPENCL_FUNCTIONS(X)                                                                        \
    X(clGetPlatformIDs) X(clGetPlatformInfo) X(clGetDeviceIDs) X(clGetDeviceInfo)                  \
    X(clCreateContext) X(clReleaseContext) X(clCreateCommandQueue) X(clReleaseCommandQueue)        \
    X(clCreateBuffer) X(clReleaseMemObject) X(clEnqueueMapBuffer) X(clEnqueueUnmapMemObject)       \
    X(clEnqueueReadBuffer) X(clEnqueueWriteBuffer) X(clCreateProgramWithSource)                    \
    X(clCreateProgramWithBinary) X(clBuildProgram) X(clGetProgramBuildInfo) X(clGetProgramInfo)    \
    X(clReleaseProgram) X(clCreateKernel) X(clGetKernelWorkGroupInfo) X(clSetKernelArg)            \
    X(clReleaseKernel) X(clEnqueueNDRangeKernel) X(clFlush) X(clFinish) X(clWaitForEvents)         \
    X(clGetEventInfo) X(clGetEventProfilingInfo) X(clReleaseEvent)
/* clang-format on */

#define OPENCL_POINTER(name) __typeof__(name) *(name);
struct opencl_api {
    OPENCL_FUNCTIONS(OPENCL_POINTER)
};

/* Filled in by opencl_load, and never unloaded, since drivers keep threads. */
extern struct opencl_api opencl;

bool opencl_load(struct error *error);
bool opencl_is_loaded(void);

/* "CL_OUT_OF_RESOURCES (-5)", after the call's name. */
void opencl_set_error(cl_int status, const char *call, struct error *error);

static inline bool opencl_check(cl_int status, const char *call, struct error *error)
{
    if (status != CL_SUCCESS)
        opencl_set_error(status, call, error);
    return status == CL_SUCCESS;
}

/* For the calls that return their status. */
#define opencl_call(error, name, ...) opencl_check(opencl.name(__VA_ARGS__), #name, error)
