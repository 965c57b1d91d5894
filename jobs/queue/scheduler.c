#include "queue/scheduler.h"

#include <time.h>
#include <unistd.h>

#include "queue/entries.h"

#define SECONDS_PER_PRIORITY 3600
#define LONGEST_PAUSE_SECONDS 64
#define LOCAL " AND slurm_options IS NULL"
#define CANDIDATES_AT_ONCE 64

static bool put_back(struct queue *queue, const json_t *row, struct error *error)
{
    return count_of(row, "cancelling")
               ? queue_finish(queue, row, (struct ending){"cancelled", -1, NULL}, error)
               : queue_change(queue, error, "UPDATE jobs SET state = 'queued' WHERE id = ?", "i",
                              count_of(row, "id"));
}

static bool find_free(struct queue *queue, const char *host, struct resources *free,
                      struct error *error)
{
    json_t *rows = queue_select(
        queue, error, "SELECT *, host = ? AS is_here FROM jobs WHERE state = 'running'" LOCAL, "s",
        host);
    bool ok = rows != NULL;
    for (size_t i = 0; ok && i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (!queue_is_locked(queue, count_of(row, "id"))) {
            ok = put_back(queue, row, error);
        } else if (count_of(row, "is_here")) {
            free->cores -= min_u64(free->cores, count_of(row, "cores_held"));
            free->memory -= min_u64(free->memory, count_of(row, "memory"));
            free->gpus &= ~count_of(row, "gpus_held");
        }
    }
    json_decref(rows);
    return ok;
}

/* The first few of the jobs that are ready, and as many of those for a GPU, which may pass the
 * others. Waiting raises a job's priority, so that none starves. */
static json_t *list_candidates(struct queue *queue, struct error *error)
{
    return queue_select(
        queue, error,
        "WITH ready AS (SELECT id, threads, memory, gpus, takes_any_gpu, priority + max(?1 - "
        "submitted, 0) / ?2 AS rank FROM jobs AS own WHERE state = 'queued'" LOCAL
        " AND not_before <= ?1 AND NOT EXISTS (SELECT 1 FROM waits JOIN jobs ON id = earlier WHERE "
        "job = own.id AND state IN " UNFINISHED
        ") AND output NOT IN (SELECT output FROM jobs WHERE state = 'running')) "
        "SELECT * FROM (SELECT * FROM ready WHERE gpus = 0 ORDER BY rank DESC, id LIMIT ?3) UNION "
        "ALL "
        "SELECT * FROM (SELECT * FROM ready WHERE gpus != 0 ORDER BY rank DESC, id LIMIT ?3) "
        "ORDER BY rank DESC, id",
        "iii", (int64_t)time(NULL), (int64_t)SECONDS_PER_PRIORITY, (int64_t)CANDIDATES_AT_ONCE);
}

static bool take(struct queue *queue, uint64_t id, const char *host, struct claim *claim,
                 struct error *error)
{
    claim->lock = queue_lock(queue, id, error);
    claim->row =
        claim->lock >= 0 &&
                queue_change(queue, error,
                             "UPDATE jobs SET state = 'running', attempts = attempts + 1, host "
                             "= ?, cores_held = ?, gpus_held = ?, started = ? WHERE id = ?",
                             "siiii", host, claim->held.cores, claim->held.gpus,
                             (int64_t)time(NULL), id)
            ? queue_find(queue, id, error)
            : NULL;
    return claim->row != NULL;
}

static bool choose(struct queue *queue, struct resources total, struct claim *claim,
                   struct error *error)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    struct resources free = total;
    json_t *rows = find_free(queue, host, &free, error) ? list_candidates(queue, error) : NULL;
    json_t *left =
        rows ? queue_select(queue, error,
                            "SELECT 1 FROM jobs WHERE state IN " UNFINISHED LOCAL " LIMIT 1", "")
             : NULL;
    bool ok = left != NULL;
    claim->any_left = json_array_size(left) > 0;
    for (size_t i = 0; ok && !claim->row && i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const struct needs needs = {count_of(row, "threads"), count_of(row, "memory"),
                                    count_of(row, "gpus"), count_of(row, "takes_any_gpu")};
        /* Its last worker may not have let go yet. */
        if (resources_take(&free, total, needs, &claim->held) &&
            !queue_is_locked(queue, count_of(row, "id")))
            ok = take(queue, count_of(row, "id"), host, claim, error);
    }
    json_decref(left);
    json_decref(rows);
    return ok;
}

bool queue_claim(struct queue *queue, struct resources total, struct claim *claim,
                 struct error *error)
{
    *claim = (struct claim){.lock = -1, .any_left = true};
    if (queue_begin(queue, error) && queue_end(queue, choose(queue, total, claim, error), error))
        return true;
    if (claim->lock >= 0)
        close(claim->lock);
    json_decref(claim->row);
    *claim = (struct claim){.lock = -1, .any_left = true};
    return false;
}

/* A crash is tried again at once. After an error, a pause gives its cause time to pass. */
static bool settle_row(struct queue *queue, const json_t *row, const struct exit *exit,
                       const char **state, struct error *error)
{
    const uint64_t failures = count_of(row, "failures");
    if (exit->kind == EXIT_DONE) {
        *state = "done";
        return queue_finish(queue, row, (struct ending){*state, exit->status, NULL}, error);
    }
    if (exit->kind == EXIT_STOPPED || count_of(row, "cancelling")) {
        *state = count_of(row, "cancelling") ? "cancelled" : "queued";
        return put_back(queue, row, error);
    }
    if (failures >= count_of(row, "retries")) {
        *state = "failed";
        return queue_finish(queue, row, (struct ending){*state, exit->status, exit->reason}, error);
    }
    *state = "queued";
    const uint64_t pause =
        exit->kind == EXIT_CRASHED
            ? 0
            : min_u64((uint64_t)1 << min_u64(failures, 16), LONGEST_PAUSE_SECONDS);
    return queue_change(
        queue, error,
        "UPDATE jobs SET state = 'queued', failures = failures + 1, not_before = ?, "
        "error = ? WHERE id = ?",
        "isi", (uint64_t)time(NULL) + pause, exit->reason, count_of(row, "id"));
}

bool queue_settle(struct queue *queue, uint64_t id, const struct exit *exit, const char **state,
                  struct error *error)
{
    if (!queue_begin(queue, error))
        return false;
    json_t *row = queue_find(queue, id, error);
    bool ok = queue_end(queue, row && settle_row(queue, row, exit, state, error), error);
    json_decref(row);
    return ok;
}
