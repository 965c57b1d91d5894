/* Prints the seconds that it takes merely to read a file with pread on every core. No analysis of
 * the file can be quicker, so times are given as multiples of this. */
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/pool.h"
#include "base/range.h"

#define READ_SIZE (256 * KIB) /* stays in L2 */

struct reading {
    const char *path;
    int descriptor;
    uint64_t size;
    unsigned threads;
};

static bool read_share(void *context, size_t index, unsigned worker, struct error *error)
{
    (void)worker;
    const struct reading *reading = context;
    const uint64_t share = round_up(divide_up(reading->size, reading->threads), READ_SIZE);
    const struct range bytes = range_piece((struct range){0, reading->size}, share, index);
    struct buffer buffer = {0};
    bool ok = buffer_reserve(&buffer, READ_SIZE, error);
    for (size_t i = 0; ok && i < range_piece_count(bytes, READ_SIZE); i++) {
        struct range piece = range_piece(bytes, READ_SIZE, i);
        ok = read_at(reading->descriptor, buffer.data, range_length(piece), piece.begin,
                     reading->path, error);
    }
    buffer_free(&buffer);
    return ok;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("Usage: read_floor FILE\n", stderr);
        return 2;
    }
    struct error error = {0};
    struct reading reading = {.path = argv[1], .threads = machine_cores()};
    reading.descriptor = open_input_file(reading.path, &reading.size, &error);
    struct pool *pool = reading.descriptor < 0 ? NULL : pool_create(reading.threads, &error);
    double start = clock_seconds();
    bool ok = pool && pool_run(pool, reading.threads, read_share, &reading, &error);
    if (ok)
        printf("%.6f\n", clock_seconds() - start);
    else
        fprintf(stderr, "%s\n", error.message);
    pool_destroy(pool);
    close(reading.descriptor);
    return !ok;
}
