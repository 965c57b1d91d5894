#include "traces/store/store.h"

#include "traces/store/attempt.h"
#include "traces/store/snapshot.h"

bool store_recognise(const char *path)
{
    struct error ignored;
    struct staged_file *staged = staged_create_for_reading(path, &ignored);
    if (!staged)
        return false;
    /* The journal comes first: after a kill the file may make no sense without its patches. */
    bool is_store = journal_exists_for(staged);
    hid_t file = is_store ? H5I_INVALID_HID
                          : staged_open(staged, H5F_ACC_RDONLY | H5F_ACC_SWMR_READ, &ignored);
    if (file >= 0) {
        is_store = schema_is_store(file);
        H5Fclose(file);
    }
    staged_release(staged);
    return is_store;
}

static bool warn_of_journal(const struct snapshot *snapshot, struct warnings *warnings,
                            struct error *error)
{
    const char *path = snapshot->staged->path;
    const char *journal = snapshot->journal.path;
    const char *loss = snapshot_journal_loss(snapshot);
    if (loss)
        return warnings_add(warnings, error, JOURNAL_LOSS_MESSAGE, path, journal, loss,
                            snapshot->traces);
    return snapshot->journal.state != JOURNAL_FOREIGN ||
           warnings_add(warnings, error,
                        "%s: ignored, since it is not the journal of %s as that is now; put it "
                        "beside its own store, or delete it",
                        journal, path);
}

static bool warn_of_losses(const struct snapshot *snapshot, const struct trace_set *set,
                           struct warnings *warnings, struct error *error)
{
    const json_t *repairs = json_object_get(set->provenance, "lossy_repairs");
    const json_t *last = json_array_get(repairs, json_array_size(repairs) - 1);
    if (last &&
        json_integer_value(json_object_get(last, "traces")) == (json_int_t)snapshot->traces &&
        !warnings_add(warnings, error,
                      "%s: it was repaired without a sound journal, so any traces captured after "
                      "these %" PRIu64 " are lost; run the capture again to complete it",
                      set->path, snapshot->traces))
        return false;
    return !snapshot->foreign_rows || warnings_add(warnings, error, FOREIGN_ROWS_MESSAGE, set->path,
                                                   snapshot->foreign_rows, snapshot->traces);
}

static bool looks_whole(const struct snapshot *snapshot)
{
    return !snapshot_journal_loss(snapshot) && snapshot->journal.state != JOURNAL_FOREIGN &&
           !snapshot->foreign_rows;
}

struct trace_set *store_open(const char *path, struct warnings *warnings, struct error *error)
{
    for (struct attempt attempt = {0}; attempt_begin(&attempt, path, error);) {
        hdf5_lock();
        struct snapshot *snapshot = snapshot_open(attempt.staged, error);
        struct trace_set *set = snapshot ? snapshot_trace_set(snapshot, warnings, error) : NULL;
        hdf5_unlock();
        bool done = attempt_end(&attempt, set && looks_whole(snapshot));
        bool ok = done && set && warn_of_journal(snapshot, warnings, error) &&
                  warn_of_losses(snapshot, set, warnings, error);
        snapshot_release(snapshot);
        if (ok)
            return set;
        trace_set_close(set);
        if (done)
            break;
    }
    return NULL;
}
