#include "base/pool.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"

struct helper {
    struct pool *pool;
    pthread_t thread;
    unsigned worker;
};

struct pool {
    pthread_mutex_t lock;
    pthread_cond_t loop_posted, loop_finished;
    struct helper *helpers;
    unsigned helper_count, busy_helpers;
    uint64_t loops_posted;
    bool closing;

    pool_task *task;
    void *context;
    size_t count, failed_index;
    atomic_size_t next;
    struct error *error;
};

static void take_tasks(struct pool *pool, unsigned worker)
{
    struct error error;
    for (size_t index; (index = atomic_fetch_add(&pool->next, 1)) < pool->count;) {
        if (pool->task(pool->context, index, worker, &error))
            continue;
        atomic_store(&pool->next, pool->count);
        pthread_mutex_lock(&pool->lock);
        if (index < pool->failed_index) {
            pool->failed_index = index;
            *pool->error = error;
        }
        pthread_mutex_unlock(&pool->lock);
    }
}

static void *serve(void *argument)
{
    struct helper *helper = argument;
    struct pool *pool = helper->pool;
    pthread_mutex_lock(&pool->lock);
    for (uint64_t loops_done = 0;; loops_done++) {
        while (!pool->closing && pool->loops_posted == loops_done)
            pthread_cond_wait(&pool->loop_posted, &pool->lock);
        if (pool->closing)
            break;
        pthread_mutex_unlock(&pool->lock);
        take_tasks(pool, helper->worker);
        pthread_mutex_lock(&pool->lock);
        if (--pool->busy_helpers == 0)
            pthread_cond_signal(&pool->loop_finished);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

static bool start_helpers(struct pool *pool, unsigned count, struct error *error)
{
    /* Helpers inherit this mask, which leaves the signals to the main thread. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = 0;
    while (pool->helper_count < count && !failure) {
        struct helper *helper = &pool->helpers[pool->helper_count];
        *helper = (struct helper){.pool = pool, .worker = pool->helper_count + 1};
        failure = pthread_create(&helper->thread, NULL, serve, helper);
        pool->helper_count += !failure;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return !failure || fail_run(error, "cannot start %u threads: %s; set job.threads lower",
                                count + 1, strerror(failure));
}

struct pool *pool_create(unsigned threads, struct error *error)
{
    struct pool *pool = allocate(1, sizeof *pool, error);
    if (!pool)
        return NULL;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->loop_posted, NULL);
    pthread_cond_init(&pool->loop_finished, NULL);
    unsigned helpers = threads > 1 ? threads - 1 : 0;
    pool->helpers = allocate(helpers, sizeof *pool->helpers, error);
    if (pool->helpers && start_helpers(pool, helpers, error))
        return pool;
    pool_destroy(pool);
    return NULL;
}

void pool_destroy(struct pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->loop_posted);
    pthread_mutex_unlock(&pool->lock);
    for (unsigned i = 0; i < pool->helper_count; i++)
        pthread_join(pool->helpers[i].thread, NULL);
    pthread_cond_destroy(&pool->loop_finished);
    pthread_cond_destroy(&pool->loop_posted);
    pthread_mutex_destroy(&pool->lock);
    free(pool->helpers);
    free(pool);
}

unsigned pool_size(const struct pool *pool)
{
    return pool->helper_count + 1;
}

static atomic_uint_least64_t parallel_nanoseconds;

double pool_parallel_seconds(void)
{
    return (double)parallel_nanoseconds * 1e-9;
}

bool pool_run(struct pool *pool, size_t count, pool_task *task, void *context, struct error *error)
{
    if (count <= 1)
        return count == 0 || task(context, 0, 0, error);

    const double start = clock_seconds();
    pthread_mutex_lock(&pool->lock);
    pool->task = task;
    pool->context = context;
    pool->count = count;
    pool->error = error;
    pool->failed_index = SIZE_MAX;
    atomic_store(&pool->next, 0);
    pool->busy_helpers = pool->helper_count;
    pool->loops_posted++;
    pthread_cond_broadcast(&pool->loop_posted);
    pthread_mutex_unlock(&pool->lock);

    take_tasks(pool, 0);

    pthread_mutex_lock(&pool->lock);
    while (pool->busy_helpers > 0)
        pthread_cond_wait(&pool->loop_finished, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    parallel_nanoseconds += (uint64_t)((clock_seconds() - start) * 1e9);
    return pool->failed_index == SIZE_MAX;
}
