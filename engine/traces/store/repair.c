#include "traces/store/store.h"

#include "base/clock.h"
#include "traces/store/appender.h"

/* Without opening it for writing, which a finished store may not allow. */
static bool needs_repair(const char *path, bool *needed, struct error *error)
{
    struct staged_file *staged = staged_create_for_reading(path, error);
    if (!staged)
        return false;
    /* With a live writer, leave it to the lock to say so. */
    *needed = staged_has_writer(staged);
    struct snapshot *snapshot = *needed ? NULL : snapshot_open(staged, error);
    bool ok = *needed || snapshot;
    if (snapshot)
        *needed = snapshot->unfinished || journal_has_draft(&snapshot->journal);
    snapshot_release(snapshot);
    staged_release(staged);
    return ok;
}

static bool start_repair(struct appender *appender, struct error *error)
{
    const char *loss = snapshot_journal_loss(appender->snapshot);
    if (!loss)
        return appender_start(appender, NULL, NULL, error);
    json_t *record = json_pack("{s:s, s:I, s:s}", "journal", loss, "traces",
                               (json_int_t)appender->count, "time", clock_timestamp().text);
    return record ? appender_start(appender, "lossy_repairs", record, error)
                  : fail_run(error, "out of memory");
}

/* It writes one band at most, so there is no progress to show. */
bool store_repair(const char *path, bool *changed, struct monitor *monitor, struct error *error)
{
    *changed = false;
    if (!monitor_check(monitor, error) || !needs_repair(path, changed, error))
        return false;
    if (!*changed)
        return true;
    struct appender appender = {0};
    struct pool *pool = pool_create(1, error);
    bool ok = pool && appender_open(&appender, path, pool, error) &&
              start_repair(&appender, error) && appender_finish(&appender, error);
    appender_free(&appender);
    pool_destroy(pool);
    return ok;
}
