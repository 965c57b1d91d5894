/* Small .npy files for unit tests, written without the product's code. */
#pragma once

#include <stddef.h>

/* `type` and `shape` are as in the header: "<i2" and "(3, 4)". */
void write_npy(const char *path, const char *type, const char *shape, const void *values,
               size_t size);
