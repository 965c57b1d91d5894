/* A fixed team of threads for parallel loops. The caller is worker 0. */
#pragma once

#include "base/error.h"

struct pool;

/* `worker` is below pool_size(), and indexes whatever a thread keeps for itself. */
typedef bool pool_task(void *context, size_t index, unsigned worker, struct error *error);

struct pool *pool_create(unsigned threads, struct error *error);
void pool_destroy(struct pool *pool);
unsigned pool_size(const struct pool *pool);

/* How long this process has spent in loops of more than one task. The rest of its time is serial.
 */
double pool_parallel_seconds(void);

/* Runs tasks 0 to count - 1, handed out in order, and waits for them. After a failure no more are
 * started, and the error is that of the lowest index that failed. Calls must not nest. */
bool pool_run(struct pool *pool, size_t count, pool_task *task, void *context, struct error *error);
