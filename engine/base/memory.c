#include "base/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#define HUGE_PAGE (2 * MIB)

static void report_exhaustion(size_t count, size_t size, struct error *error)
{
    error_set(error, ERROR_FAILED, NULL,
              "out of memory when asking for %.0f MiB; set a smaller job.memory, or free some",
              (double)count * (double)size / (double)MIB);
}

void *allocate(size_t count, size_t size, struct error *error)
{
    void *block = calloc(count ? count : 1, size ? size : 1);
    if (!block)
        report_exhaustion(count, size, error);
    return block;
}

void *reallocate(void *block, size_t count, size_t size, struct error *error)
{
    void *grown = reallocarray(block, count ? count : 1, size ? size : 1);
    if (!grown)
        report_exhaustion(count, size, error);
    return grown;
}

#ifdef __SANITIZE_ADDRESS__

/* The sanitizer guards only what comes from malloc. */
static void *map_pages(size_t size)
{
    void *data = NULL;
    return posix_memalign(&data, 4096, size) ? NULL : __builtin_memset(data, 0, size);
}

static void unmap_pages(void *data, size_t size)
{
    (void)size;
    free(data);
}

#else

static void *map_pages(size_t size)
{
    size_t slack = size >= HUGE_PAGE ? HUGE_PAGE : 0;
    if (size > SIZE_MAX / 2)
        return NULL;
    char *base =
        mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED)
        return NULL;
    if (!slack)
        return base;

    /* Huge pages need their own alignment, so map more and trim both ends. */
    size_t lead = -(uintptr_t)base % HUGE_PAGE;
    size_t kept = (size + 64 * KIB - 1) / (64 * KIB) * (64 * KIB); /* whole pages of any size */
    if (lead)
        munmap(base, lead);
    if (lead + kept < size + slack)
        munmap(base + lead + kept, size + slack - lead - kept);
    madvise(base + lead, size, MADV_HUGEPAGE); /* only advice: failing costs speed alone */
    return base + lead;
}

static void unmap_pages(void *data, size_t size)
{
    munmap(data, size);
}

#endif

bool buffer_reserve(struct buffer *buffer, size_t size, struct error *error)
{
    if (buffer->data && size <= buffer->size)
        return true;
    buffer_free(buffer);
    size = size ? size : 1;
    buffer->data = map_pages(size);
    if (!buffer->data) {
        report_exhaustion(1, size, error);
        return false;
    }
    buffer->size = size;
    return true;
}

void buffer_free(struct buffer *buffer)
{
    if (buffer->data)
        unmap_pages(buffer->data, buffer->size);
    *buffer = (struct buffer){0};
}
