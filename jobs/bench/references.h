/* What the machine takes for the bare work, in seconds, to hold our times against. */
#pragma once

#include "bench/case.h"

/* Reading the file from the page cache on every core. No analysis of it can be quicker. */
double time_read_floor(struct bench *bench, const char *path);
/* Reading it from the disk, front to back. */
double time_cold_read(struct bench *bench, const char *path);
/* Skips the case where the file system keeps the file in memory. */
void drop_from_cache(struct bench *bench, const char *path);
double time_synced_write(struct bench *bench, uint64_t size);
/* Removes the file, and waits until the disk has done so: the next measurement must not pay. */
void remove_and_settle(const char *path);

struct zlib_times {
    double deflate_seconds, inflate_seconds, packed_bytes;
};

/* One stream at level 1. */
struct zlib_times time_zlib(struct bench *bench, const void *data, size_t size);
