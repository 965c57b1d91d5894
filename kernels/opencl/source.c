#include "opencl/source.h"

const unsigned char opencl_source[] = {
#include "opencl_source.inc"
    0};
