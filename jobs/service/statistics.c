#include "service/statistics.h"

#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include "base/clock.h"

#define PUBLISHING_SECONDS 0.1
#define NICEST 19
/* Of a core, during a capture. Even idle time costs it something: caches, and a core's sibling. */
#define LIVE_SHARE 0.08
#define NAP_MILLISECONDS 20

struct statistics {
    pthread_mutex_t lock;
    uint64_t serial, lineage, traces_seen; /* of the latest view */

    /* While the thread runs, these are its own. */
    struct set_view *view;
    struct running_sums sums;
    struct error error;
    pthread_t thread;
    bool has_thread, is_live;
    atomic_bool is_running, is_cancelled;

    /* What it has found. This lock is held only for moments, as the thread may rarely get to run.
     */
    pthread_mutex_t table_lock;
    double *table;
    struct statistics_state state;
};

struct statistics *statistics_create(struct error *error)
{
    struct statistics *statistics = allocate(1, sizeof *statistics, error);
    if (statistics) {
        pthread_mutex_init(&statistics->lock, NULL);
        pthread_mutex_init(&statistics->table_lock, NULL);
    }
    return statistics;
}

static void publish(struct statistics *statistics, double *table, uint64_t traces)
{
    pthread_mutex_lock(&statistics->table_lock);
    double *earlier = statistics->table;
    statistics->table = table;
    statistics->state.traces_read += range_length((struct range){statistics->state.traces, traces});
    statistics->state.traces = traces;
    pthread_mutex_unlock(&statistics->table_lock);
    free(earlier);
}

static void keep_to_live_share(const struct statistics *statistics, double start)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    const double due = start + ((double)used.tv_sec + (double)used.tv_nsec / 1e9) / LIVE_SHARE;
    while (!statistics->is_cancelled && clock_seconds() < due)
        poll(NULL, 0, NAP_MILLISECONDS);
}

static void *extend(void *context)
{
    struct statistics *statistics = context;
    const struct input *input = &statistics->view->input;
    struct running_sums *sums = &statistics->sums;
    struct read_scratch scratch = {.checks_once = true};
    /* On Linux this is for the thread alone. It then takes only time that the capture leaves. */
    if (statistics->is_live)
        setpriority(PRIO_PROCESS, 0, NICEST);
    const double start = clock_seconds();
    double published = 0;
    for (bool is_done = false; !is_done;) {
        if (statistics->is_live)
            keep_to_live_share(statistics, start);
        if (statistics->is_cancelled ||
            !running_sums_add(sums, input, &scratch, &statistics->error))
            break;
        is_done = sums->traces == range_length(input->traces);
        if (!is_done && clock_seconds() - published < PUBLISHING_SECONDS)
            continue;
        double *table = running_sums_finish(sums, input->set, &statistics->error);
        if (!table)
            break;
        publish(statistics, table, sums->traces);
        published = clock_seconds();
    }
    read_scratch_free(&scratch);
    set_view_release(statistics->view);
    statistics->is_running = false;
    return NULL;
}

static void join_thread(struct statistics *statistics)
{
    if (statistics->has_thread)
        pthread_join(statistics->thread, NULL);
    statistics->has_thread = false;
}

/* The sums stay, and another thread can go on with them. */
static void cancel_thread(struct statistics *statistics)
{
    statistics->is_cancelled = true;
    join_thread(statistics);
    statistics->is_cancelled = false;
}

static void start_afresh(struct statistics *statistics)
{
    cancel_thread(statistics);
    statistics->error.kind = ERROR_NONE;
    running_sums_free(&statistics->sums);
    publish(statistics, NULL, 0);
}

void statistics_destroy(struct statistics *statistics)
{
    if (statistics)
        start_afresh(statistics);
    free(statistics);
}

bool statistics_are_busy(struct statistics *statistics)
{
    return statistics->is_running;
}

/* A failure is told once, and the next look tries again. */
static bool keep_up(struct statistics *statistics, struct set_view *view, struct error *error)
{
    const uint64_t traces = range_length(view->input.traces);
    if (view->serial > statistics->serial) {
        if (view->lineage != statistics->lineage || traces < statistics->traces_seen)
            start_afresh(statistics);
        else if (statistics->is_live && !view->is_growing)
            cancel_thread(statistics); /* for one that need not hold back */
        statistics->serial = view->serial;
        statistics->lineage = view->lineage;
        statistics->traces_seen = traces;
    }
    if (statistics->is_running || view->serial < statistics->serial)
        return true;
    join_thread(statistics);
    if (statistics->error.kind != ERROR_NONE) {
        *error = statistics->error;
        start_afresh(statistics);
        return false;
    }
    if (statistics->sums.traces == traces)
        return true;
    view->references++;
    statistics->view = view;
    statistics->is_live = view->is_growing;
    statistics->is_running = true;
    statistics->has_thread = pthread_create(&statistics->thread, NULL, extend, statistics) == 0;
    if (statistics->has_thread)
        return true;
    statistics->is_running = false;
    set_view_release(view);
    return fail_run(error, "cannot start a thread; raise the limit on processes");
}

static void copy_table(const double *table, struct range all, struct range samples, double *out)
{
    const uint64_t count = range_length(samples);
    for (size_t row = 0; table && row < STATISTIC_COUNT; row++)
        memcpy(out + row * count, table + row * range_length(all) + (samples.begin - all.begin),
               count * sizeof *out);
    for (size_t i = 0; !table && i < STATISTIC_COUNT * count; i++)
        out[i] = NAN;
}

bool statistics_look(struct statistics *statistics, struct set_view *view, struct range samples,
                     double *out, struct statistics_state *state, struct error *error)
{
    pthread_mutex_lock(&statistics->lock);
    const bool ok = keep_up(statistics, view, error);
    /* Another caller may have found the file replaced since this view was opened. */
    const bool fits = view->lineage == statistics->lineage;
    pthread_mutex_lock(&statistics->table_lock);
    *state = fits ? statistics->state : (struct statistics_state){0};
    if (out)
        copy_table(fits ? statistics->table : NULL, view->input.samples, samples, out);
    pthread_mutex_unlock(&statistics->table_lock);
    pthread_mutex_unlock(&statistics->lock);
    return ok;
}
