#include "service/open_sets.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "service/places.h"
#include "traces/parts/path_list.h"

#define MAX_SETS 64
/* Short, since a plain HDF5 file that is open cannot be written by its owner. */
#define OPEN_SECONDS 3
#define KNOWN_SECONDS 600 /* for the sake of its statistics */

struct known_set {
    json_t *name; /* the arguments that name it */
    struct job *job;
    struct statistics *statistics;
    unsigned users; /* under the table's lock; the rest is under the set's, while it has any */
    double last_asked, last_read;
    pthread_mutex_t lock;
    struct set_view *view;
};

struct set_table {
    pthread_mutex_t lock;
    struct known_set *sets[MAX_SETS];
};

struct set_table *set_table_create(struct error *error)
{
    struct set_table *table = allocate(1, sizeof *table, error);
    if (table)
        pthread_mutex_init(&table->lock, NULL);
    return table;
}

static void free_set(struct known_set *set)
{
    if (!set)
        return;
    statistics_destroy(set->statistics);
    set_view_release(set->view);
    job_free(set->job);
    json_decref(set->name);
    free(set);
}

void set_table_destroy(struct set_table *table)
{
    for (size_t i = 0; table && i < MAX_SETS; i++)
        free_set(table->sets[i]);
    free(table);
}

bool set_table_tidy(struct set_table *table)
{
    const double now = clock_seconds();
    bool freed = false;
    pthread_mutex_lock(&table->lock);
    for (size_t i = 0; i < MAX_SETS; i++) {
        struct known_set *set = table->sets[i];
        if (!set || set->users || statistics_are_busy(set->statistics))
            continue;
        if (now - set->last_asked > KNOWN_SECONDS) {
            free_set(set);
            table->sets[i] = NULL;
            freed = true;
        } else if (set->view && now - set->last_read > OPEN_SECONDS) {
            set_view_release(set->view);
            set->view = NULL;
            freed = true;
        }
    }
    pthread_mutex_unlock(&table->lock);
    return freed;
}

static struct known_set *create_set(struct call *call, json_t *name, struct error *error)
{
    struct known_set *set = allocate(1, sizeof *set, error);
    if (!set)
        return NULL;
    pthread_mutex_init(&set->lock, NULL);
    set->name = json_incref(name);
    struct override overrides[MAX_OVERRIDES];
    struct path_list items = {0};
    char *paths =
        path_list_split(&items, call->service->folders.items[0], call_text(call, "path"), error)
            ? path_list_text(&items, error)
            : NULL;
    set->job = paths ? job_for_files(paths, NULL, overrides, call_overrides(call, overrides), error)
                     : NULL;
    if (set->job && place_check_job(call, set->job, error))
        set->statistics = statistics_create(error);
    free(paths);
    path_list_free(&items);
    if (set->statistics)
        return set;
    free_set(set);
    return NULL;
}

/* The set's own place, or else an empty one, or else that of the set unused for longest. */
static struct known_set **find_place(struct set_table *table, const json_t *name)
{
    struct known_set **best = NULL;
    for (struct known_set **place = table->sets; place < table->sets + MAX_SETS; place++) {
        if (*place && json_equal((*place)->name, name))
            return place;
        if (!*place ||
            (!(*place)->users && (!best || (*best && (*place)->last_asked < (*best)->last_asked))))
            best = place;
    }
    return best;
}

static bool take_set(struct lease *lease, struct call *call, struct error *error)
{
    json_t *name = json_pack("[O O*]", json_object_get(call->arguments, "path"),
                             json_object_get(call->arguments, "set"));
    struct known_set *evicted = NULL;
    lease->table = call->service->sets;
    pthread_mutex_lock(&lease->table->lock);
    struct known_set **place = find_place(lease->table, name);
    if (!place) {
        error_set(error, ERROR_FAILED, NULL, "%d trace sets are being read; try again", MAX_SETS);
    } else if (*place && json_equal((*place)->name, name)) {
        lease->set = *place;
    } else if ((lease->set = create_set(call, name, error))) {
        evicted = *place;
        *place = lease->set;
    }
    if (lease->set) {
        lease->set->users++;
        lease->set->last_asked = clock_seconds();
    }
    pthread_mutex_unlock(&lease->table->lock);
    free_set(evicted);
    json_decref(name);
    return lease->set != NULL;
}

bool lease_begin(struct lease *lease, struct call *call, struct error *error)
{
    if (!take_set(lease, call, error))
        return false;
    struct known_set *set = lease->set;
    pthread_mutex_lock(&set->lock);
    const uint64_t signature = set_signature(set->job);
    if (!set->view || set->view->signature != signature) {
        set_view_release(set->view);
        set->view = set_view_open(set->job, signature, error);
    }
    if (set->view)
        set->view->references++;
    else if (!names_something(set->job->input.path) && !strpbrk(set->job->input.path, ",*?["))
        call->refusal = REFUSAL_MISSING;
    lease->view = set->view;
    lease->statistics = set->statistics;
    set->last_read = clock_seconds();
    pthread_mutex_unlock(&set->lock);
    return lease->view != NULL;
}

void lease_end(struct lease *lease)
{
    set_view_release(lease->view);
    if (lease->set) {
        pthread_mutex_lock(&lease->table->lock);
        lease->set->users--;
        pthread_mutex_unlock(&lease->table->lock);
    }
    *lease = (struct lease){0};
}

bool call_set_signature(struct call *call, uint64_t *signature, struct error *error)
{
    struct lease lease = {0};
    const bool ok = take_set(&lease, call, error);
    if (ok)
        *signature = set_signature(lease.set->job);
    lease_end(&lease);
    return ok;
}
