#include "bench/references.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/pool.h"

#define SCRATCH_NAME "scratch.bin"

struct reading {
    const char *path;
    int descriptor;
    uint64_t size, piece;
    unsigned threads;
};

static bool read_share(void *context, size_t index, unsigned worker, struct error *error)
{
    (void)worker;
    const struct reading *reading = context;
    const uint64_t share = round_up(divide_up(reading->size, reading->threads), reading->piece);
    const struct range bytes = range_piece((struct range){0, reading->size}, share, index);
    struct buffer buffer = {0};
    bool ok = buffer_reserve(&buffer, reading->piece, error);
    for (size_t i = 0; ok && i < range_piece_count(bytes, reading->piece); i++) {
        const struct range piece = range_piece(bytes, reading->piece, i);
        ok = read_at(reading->descriptor, buffer.data, range_length(piece), piece.begin,
                     reading->path, error);
    }
    buffer_free(&buffer);
    return ok;
}

static double time_read(struct bench *bench, struct reading reading)
{
    struct error error;
    reading.descriptor = open_input_file(reading.path, &reading.size, &error);
    struct pool *pool = reading.descriptor < 0 ? NULL : pool_create(reading.threads, &error);
    const double start = clock_seconds();
    bench_require(bench, pool && pool_run(pool, reading.threads, read_share, &reading, &error),
                  &error);
    const double seconds = clock_seconds() - start;
    pool_destroy(pool);
    close(reading.descriptor);
    return seconds;
}

double time_read_floor(struct bench *bench, const char *path)
{
    const size_t within_l2 = 256 * KIB;
    return time_read(
        bench, (struct reading){.path = path, .piece = within_l2, .threads = machine_cores()});
}

double time_cold_read(struct bench *bench, const char *path)
{
    drop_from_cache(bench, path);
    return time_read(bench, (struct reading){.path = path, .piece = 4 * MIB, .threads = 1});
}

void drop_from_cache(struct bench *bench, const char *path)
{
    struct error error;
    uint64_t size = 0;
    const int file = open_input_file(path, &size, &error);
    bench_require(bench, file >= 0 && sync_file(file, path, &error), &error);
    posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    void *middle = mmap(NULL, 1, PROT_READ, MAP_SHARED, file, (off_t)round_down(size / 2, MIB));
    unsigned char is_cached = 1;
    if (middle == MAP_FAILED || mincore(middle, 1, &is_cached) != 0 || is_cached & 1)
        bench_skip(bench, "this file system keeps its files in memory; choose another with --data");
    munmap(middle, 1);
    close(file);
}

void remove_and_settle(const char *path)
{
    unlink(path);
    const int folder = open(".", O_RDONLY | O_CLOEXEC);
    syncfs(folder);
    close(folder);
}

double time_synced_write(struct bench *bench, uint64_t size)
{
    struct error error;
    struct buffer block = {0};
    bench_require(bench, buffer_reserve(&block, 4 * MIB, &error), &error);
    for (uint64_t i = 0; i < block.size / sizeof i; i++) /* that no disk can compress */
        ((uint64_t *)block.data)[i] = (i * i + 1) * 0x9e3779b97f4a7c15U;
    const double start = clock_seconds();
    const int file = open(SCRATCH_NAME, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    bool ok = true;
    for (uint64_t done = 0; ok && done < size; done += block.size)
        ok = write_at(file, block.data, min_u64(block.size, size - done), done, SCRATCH_NAME,
                      &error);
    bench_require(bench, ok && sync_file(file, SCRATCH_NAME, &error), &error);
    const double seconds = clock_seconds() - start;
    close(file);
    buffer_free(&block);
    remove_and_settle(SCRATCH_NAME);
    return seconds;
}

struct zlib_times time_zlib(struct bench *bench, const void *data, size_t size)
{
    struct error error;
    struct buffer room = {0};
    uLongf packed_size = compressBound(size);
    uLongf unpacked_size = size;
    bench_require(bench, buffer_reserve(&room, size + packed_size, &error), &error);
    Bytef *packed = (Bytef *)room.data + size;
    const double start = clock_seconds();
    const bool ok = compress2(packed, &packed_size, data, size, 1) == Z_OK;
    const double middle = clock_seconds();
    if (!ok || uncompress(room.data, &unpacked_size, packed, packed_size) != Z_OK)
        bench_fail(bench, "zlib failed");
    const struct zlib_times times = {middle - start, clock_seconds() - middle, (double)packed_size};
    buffer_free(&room);
    return times;
}
