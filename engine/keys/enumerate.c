/* Tries the candidates band by band, in waves of tasks. The tasks' outcomes are read in order, so
 * the threads' timing does not show in the result. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "kernels.h"
#include "keys/order.h"

#define KEYS_PER_TASK 4096
#define TASKS_PER_WAVE 1024

struct search;

struct task {
    const struct search *search;
    uint64_t tried; /* whole keys */
    bool found;
    candidate parts;
};

struct search {
    struct key_route route;
    struct key_trial trial;
    const struct kernels *kernels;
    uint64_t keys_per_candidate;
    uint64_t limit; /* whole keys, in whole candidates */
    struct key_order *order;
    struct pool *pool;
    struct monitor *monitor;

    uint64_t wave_first, wave_places;
    atomic_size_t winning_task; /* SIZE_MAX until there is one */
    struct task tasks[TASKS_PER_WAVE];
};

/* These three return how many keys come before the first that fits, or how many there are. */
static size_t try_des(const struct search *search, const candidate *batch, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t pair = 0; pair < TRIAL_PAIRS; pair++) {
            size_t missing =
                des_find_missing(search->route.from_end, batch[i], search->trial.plaintexts[pair],
                                 search->trial.ciphertexts[pair]);
            if (missing < DES_COMPLETIONS)
                return i * DES_COMPLETIONS + missing;
        }
    return count * DES_COMPLETIONS;
}

static size_t try_mixed_aes(const struct search *search, const candidate *batch, size_t count)
{
    candidate tails[MAX_BATCH];
    for (size_t i = 0; i < count; i++)
        aes_schedule_of_parts(search->route, batch[i], tails[i]);
    return search->kernels->find_aes_key(&search->trial, (const candidate *)tails, count);
}

static size_t try_keys(const struct search *search, const candidate *batch, size_t count)
{
    if (search->route.cipher == CIPHER_DES)
        return try_des(search, batch, count);
    if (search->route.from_end && search->route.cipher != CIPHER_AES128)
        return try_mixed_aes(search, batch, count);
    return search->kernels->find_aes_key(&search->trial, batch, count);
}

static bool try_batch(void *context, const candidate *batch, size_t count)
{
    struct task *task = context;
    size_t failed = try_keys(task->search, batch, count);
    size_t index = failed / task->search->keys_per_candidate;
    task->found = index < count;
    task->tried += failed + task->found;
    if (task->found)
        memcpy(task->parts, batch[index], sizeof task->parts);
    return !task->found;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t places_per_task(const struct search *search)
{
    return KEYS_PER_TASK / search->keys_per_candidate;
}

static bool run_task(void *context, size_t index, unsigned worker, struct error *error)
{
    (void)worker;
    struct search *search = context;
    if (index > atomic_load(&search->winning_task))
        return true;
    struct task task = {.search = search};
    uint64_t first = index * places_per_task(search);
    order_list(search->order, search->wave_first + first,
               smaller(places_per_task(search), search->wave_places - first), try_batch, &task);
    search->tasks[index] = task;
    if (task.found)
        atomic_store(&search->winning_task, index);
    return monitor_check(search->monitor, error);
}

static bool run_wave(struct search *search, struct enumeration *outcome, struct error *error)
{
    size_t count = (search->wave_places + places_per_task(search) - 1) / places_per_task(search);
    if (!pool_run(search->pool, count, run_task, search, error))
        return false;
    for (size_t i = 0; i < count && !outcome->found; i++) {
        outcome->tried += search->tasks[i].tried;
        outcome->found = search->tasks[i].found;
        memcpy(outcome->parts, search->tasks[i].parts, sizeof outcome->parts);
    }
    double keys = order_total(search->order) * (double)search->keys_per_candidate;
    struct progress progress = {"enumerate", "keys", outcome->tried,
                                (uint64_t)fmin(keys, (double)search->limit)};
    return monitor_step(search->monitor, progress, error);
}

static bool run_bands(struct search *search, struct enumeration *outcome, struct error *error)
{
    uint64_t band_places = 0;
    while (!outcome->found && outcome->tried < search->limit) {
        search->wave_first += search->wave_places;
        if (search->wave_first == band_places) {
            search->wave_first = 0;
            band_places = order_next_band(search->order);
            if (!band_places)
                break;
        }
        uint64_t allowed = (search->limit - outcome->tried) / search->keys_per_candidate;
        search->wave_places = smaller(smaller(band_places - search->wave_first, allowed),
                                      TASKS_PER_WAVE * places_per_task(search));
        if (!run_wave(search, outcome, error))
            return false;
    }
    return true;
}

/* The first pair and the last that differs from it: damaged rows tend to be neighbours. */
static struct key_trial make_trial(struct key_route route, const struct text_pairs *pairs)
{
    size_t size = cipher_block_bytes(route.cipher);
    size_t last = pairs->count - 1;
    while (last && memcmp(pairs->plaintexts[last], pairs->plaintexts[0], size) == 0 &&
           memcmp(pairs->ciphertexts[last], pairs->ciphertexts[0], size) == 0)
        last--;
    struct key_trial trial = {.key_bytes = cipher_key_bytes(route.cipher),
                              .from_end = route.from_end};
    for (size_t i = 0; i < TRIAL_PAIRS; i++) {
        memcpy(trial.plaintexts[i], pairs->plaintexts[i ? last : 0], size);
        memcpy(trial.ciphertexts[i], pairs->ciphertexts[i ? last : 0], size);
    }
    return trial;
}

bool enumerate_keys(struct key_route route, const struct likelihoods *likelihoods,
                    const struct text_pairs *pairs, uint64_t limit, struct pool *pool,
                    struct monitor *monitor, struct enumeration *outcome, struct error *error)
{
    *outcome = (struct enumeration){0};
    if (limit > MAX_ENUMERATION)
        return fail_input(error, "cannot try %" PRIu64 " keys; the most is 2^48", limit);
    if (!limit || !pairs->count)
        return true;
    struct search *search = allocate(1, sizeof *search, error);
    if (!search)
        return false;
    uint64_t each = route.cipher == CIPHER_DES ? DES_COMPLETIONS : 1;
    search->route = route;
    search->trial = make_trial(route, pairs);
    search->kernels = kernels_best();
    search->keys_per_candidate = each;
    search->limit = limit < each ? each : limit - limit % each;
    search->pool = pool;
    search->monitor = monitor;
    atomic_init(&search->winning_task, SIZE_MAX);
    search->order = order_create(likelihoods, limit, error);

    bool ok = search->order && run_bands(search, outcome, error);
    if (ok && outcome->found && !parts_fit_pairs(route, outcome->parts, pairs, outcome->key))
        ok = fail_run(error, "the search found a key that the plain cipher rejects; please report "
                             "this, and try again with TRACEMILL_MAX_ISA=scalar");
    order_destroy(search->order);
    free(search);
    return ok;
}

uint64_t enumeration_bytes(uint64_t limit, unsigned threads)
{
    const uint64_t stack_bytes = 32 * KIB;
    return limit ? sizeof(struct search) + order_bytes(limit) + threads * stack_bytes : 0;
}
