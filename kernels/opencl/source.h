#pragma once

/* program.cl with its includes pasted in. */
extern const unsigned char opencl_source[];
