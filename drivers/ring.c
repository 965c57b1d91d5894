#include "ring.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "plan.h"

/* A piece is enough to keep many threads busy, and little enough to answer a signal at once. */
#define PIECE_BYTES (4 * MIB)
#define MAX_PIECE_ROWS 4096
#define PIECES 4
#define PATIENCE_NANOSECONDS 100000000
#define NANOSECONDS 1000000000

struct ring {
    struct capture_format format;
    size_t trace_bytes, piece_rows, rows;
    uint64_t first_trace, wanted;
    struct buffer samples;
    uint8_t *fields[MAX_CAPTURE_FIELDS];
    struct tally *tallies;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t freed, taken; /* these and published.traces count rows, and never wrap */
    struct tally published;
    bool finished, closed;
};

static bool allocate_rows(struct ring *ring, struct error *error)
{
    for (size_t i = 0; i < ring->format.field_count; i++) {
        ring->fields[i] = allocate(ring->rows, ring->format.fields[i].width, error);
        if (!ring->fields[i])
            return false;
    }
    ring->tallies = allocate(ring->rows, sizeof *ring->tallies, error);
    return ring->tallies && buffer_reserve(&ring->samples, ring->rows * ring->trace_bytes, error);
}

struct ring *ring_create(const struct capture_config *config, const struct capture_format *format,
                         uint64_t first_trace, struct error *error)
{
    struct ring *ring = allocate(1, sizeof *ring, error);
    if (!ring)
        return NULL;
    ring->format = *format;
    ring->first_trace = first_trace;
    ring->wanted = min_u64(config->traces, MAX_TRACES) - first_trace;
    ring->trace_bytes = config->samples * value_size(format->type);
    ring->piece_rows = min_u64(divide_up(PIECE_BYTES, capture_row_bytes(config)), MAX_PIECE_ROWS);
    ring->rows = min_u64(PIECES * ring->piece_rows, ring->wanted);

    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&ring->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&ring->lock, NULL);
    if (allocate_rows(ring, error))
        return ring;
    ring_destroy(ring);
    return NULL;
}

void ring_destroy(struct ring *ring)
{
    if (!ring)
        return;
    pthread_cond_destroy(&ring->changed);
    pthread_mutex_destroy(&ring->lock);
    for (size_t i = 0; i < ring->format.field_count; i++)
        free(ring->fields[i]);
    free(ring->tallies);
    buffer_free(&ring->samples);
    free(ring);
}

/* As many of the rows as lie in one piece. */
static struct capture_batch batch_of(const struct ring *ring, struct range rows)
{
    const size_t place = rows.begin % ring->rows;
    struct capture_batch batch = {
        .first_trace = ring->first_trace + rows.begin,
        .count = range_length(range_piece(rows, ring->piece_rows, 0)),
        .samples = (char *)ring->samples.data + place * ring->trace_bytes,
    };
    for (size_t i = 0; i < ring->format.field_count; i++)
        batch.fields[i] = ring->fields[i] + place * ring->format.fields[i].width;
    return batch;
}

static void announce_and_unlock(struct ring *ring)
{
    pthread_cond_broadcast(&ring->changed);
    pthread_mutex_unlock(&ring->lock);
}

bool ring_reserve(struct ring *ring, struct capture_batch *batch, struct tally **tallies)
{
    pthread_mutex_lock(&ring->lock);
    const uint64_t next = ring->published.traces;
    while (!ring->closed && next < ring->wanted && next == ring->freed + ring->rows)
        pthread_cond_wait(&ring->changed, &ring->lock);
    *batch = batch_of(ring, (struct range){next, min_u64(ring->freed + ring->rows, ring->wanted)});
    *tallies = &ring->tallies[next % ring->rows];
    const bool goes_on = !ring->closed && next < ring->wanted;
    pthread_mutex_unlock(&ring->lock);
    return goes_on;
}

void ring_publish(struct ring *ring, const struct tally *tally)
{
    pthread_mutex_lock(&ring->lock);
    ring->published = *tally;
    announce_and_unlock(ring);
}

void ring_finish(struct ring *ring)
{
    pthread_mutex_lock(&ring->lock);
    ring->finished = true;
    announce_and_unlock(ring);
}

bool ring_take(struct ring *ring, struct capture_batch *batch, struct tally *tally)
{
    struct timespec limit;
    clock_gettime(CLOCK_MONOTONIC, &limit);
    limit.tv_sec += (limit.tv_nsec + PATIENCE_NANOSECONDS) / NANOSECONDS;
    limit.tv_nsec = (limit.tv_nsec + PATIENCE_NANOSECONDS) % NANOSECONDS;

    pthread_mutex_lock(&ring->lock);
    ring->freed = ring->taken;
    pthread_cond_broadcast(&ring->changed);
    if (!ring->finished && ring->taken == ring->published.traces)
        pthread_cond_timedwait(&ring->changed, &ring->lock, &limit);
    *batch = batch_of(ring, (struct range){ring->taken, ring->published.traces});
    ring->taken += batch->count;
    *tally = ring->taken == ring->published.traces ? ring->published
                                                   : ring->tallies[(ring->taken - 1) % ring->rows];
    const bool goes_on = !ring->finished || batch->count > 0;
    pthread_mutex_unlock(&ring->lock);
    return goes_on;
}

void ring_close(struct ring *ring)
{
    pthread_mutex_lock(&ring->lock);
    ring->closed = true;
    announce_and_unlock(ring);
}
