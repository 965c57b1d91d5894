/* Allocation that checks its size arithmetic and reports failure as an error. */
#pragma once

#include "base/error.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

/* Zeroed; release with free(). A count of 0 is fine. */
void *allocate(size_t count, size_t size, struct error *error);
/* On failure the old block stays valid. New bytes are not zeroed. */
void *reallocate(void *block, size_t count, size_t size, struct error *error);

/* A page-aligned working buffer straight from the system, on huge pages if it is large. It costs
 * memory only where it is touched. Zero-initialise to begin. */
struct buffer {
    void *data;
    size_t size;
};

/* Makes the buffer at least this large. If it has to grow, it comes back all zero. */
bool buffer_reserve(struct buffer *buffer, size_t size, struct error *error);
void buffer_free(struct buffer *buffer);
