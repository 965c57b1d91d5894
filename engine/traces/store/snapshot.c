#include "traces/store/snapshot.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/text.h"
#include "traces/hdf5/dataset.h"
#include "traces/store/stored_array.h"

/* Any writer sets these flags in the superblock, and a kill leaves them set. */
static bool is_marked_as_open(const struct staged_file *staged)
{
    uint8_t start[12];
    struct error ignored;
    return read_at(staged->descriptor, start, sizeof start, 0, "", &ignored) &&
           memcmp(start, "\x89HDF\r\n\x1a\n\x03", 9) == 0 && start[11] != 0;
}

static bool open_file(struct snapshot *snapshot, struct error *error)
{
    struct staged_file *staged = snapshot->staged;
    snapshot->file = staged_open(staged, H5F_ACC_RDONLY | H5F_ACC_SWMR_READ, error);
    if (snapshot->file < 0)
        return false;
    uint64_t size = staged_size_on_disk(staged);
    return staged->end <= size || fail_input(error,
                                             "%s: the file has %" PRIu64 " of its %" PRIu64
                                             " bytes, so it was cut short; copy it again",
                                             staged->path, size, staged->end);
}

static void count_traces(struct snapshot *snapshot)
{
    const struct journal *journal = &snapshot->journal;
    /* By now the file may be a commit ahead of the journal that was read. */
    if (journal_belongs(journal))
        snapshot->commit.traces = journal->header.file_rows;
    snapshot->traces = snapshot->traces_from_file = snapshot->commit.traces;
    /* A last band that is in both may be half overwritten in the file. */
    if (journal->rows && journal->header.first_row + journal->rows >= snapshot->traces) {
        snapshot->traces_from_file = journal->header.first_row;
        snapshot->traces = journal->header.first_row + journal->rows;
    }
}

struct snapshot *snapshot_open(struct staged_file *staged, struct error *error)
{
    struct snapshot *snapshot = allocate(1, sizeof *snapshot, error);
    if (!snapshot)
        return NULL;
    staged->references++;
    snapshot->staged = staged;
    snapshot->file = H5I_INVALID_HID;
    atomic_init(&snapshot->references, 1);
    struct commit *commit = &snapshot->commit;
    if (!journal_load(&snapshot->journal, staged, error) || !open_file(snapshot, error) ||
        !schema_check_format(snapshot->file, staged->path, error) ||
        !schema_read_commit(snapshot->file, staged->path, commit, error) ||
        !read_at(staged->descriptor, &snapshot->stamp, sizeof snapshot->stamp,
                 commit->stamp_address, staged->path, error)) {
        snapshot_release(snapshot);
        return NULL;
    }
    count_traces(snapshot);
    snapshot->unfinished =
        commit->open || journal_belongs(&snapshot->journal) || is_marked_as_open(staged);
    return snapshot;
}

void snapshot_release(struct snapshot *snapshot)
{
    if (!snapshot || --snapshot->references > 0)
        return;
    hdf5_prepare();
    if (snapshot->file >= 0)
        H5Fclose(snapshot->file);
    journal_free(&snapshot->journal);
    staged_release(snapshot->staged);
    free(snapshot);
}

const char *snapshot_journal_loss(const struct snapshot *snapshot)
{
    if (!snapshot->commit.open || snapshot->journal.state == JOURNAL_SOUND)
        return NULL;
    return snapshot->journal.state == JOURNAL_ABSENT ? "missing" : "damaged";
}

struct listing {
    struct snapshot *snapshot;
    struct trace_set *set;
    size_t row_bytes; /* of the arrays so far, in the journal */
    struct warnings *warnings;
    struct error *error;
    bool failed;
};

/* Another program may have added a field, which then has no checksums. */
static bool add_foreign_field(struct listing *listing, const char *name, const char *dataset)
{
    const char *path = listing->set->path;
    struct error cause;
    struct array *values = dataset_open(listing->snapshot->file, path, dataset, NULL, &cause);
    if (values && values->rows == listing->snapshot->traces)
        return trace_set_put_field(listing->set, name, values, listing->error);
    array_close(values);
    return warnings_add(listing->warnings, listing->error,
                        "%s: %s is left out, since it is not a row of numbers for each trace", path,
                        dataset);
}

static bool add_field(struct listing *listing, const char *name, const char *dataset)
{
    if (!schema_has_checksums(listing->snapshot->file, dataset))
        return add_foreign_field(listing, name, dataset);
    struct array *values =
        stored_array_open(listing->snapshot, dataset, &listing->row_bytes, listing->error);
    return values && trace_set_put_field(listing->set, name, values, listing->error);
}

static herr_t visit_field(hid_t group, const char *name, const H5L_info_t *link, void *context)
{
    (void)group, (void)link;
    struct listing *listing = context;
    char *dataset = text_format(listing->error, FIELDS_GROUP "/%s", name);
    listing->failed = !dataset || !add_field(listing, name, dataset);
    free(dataset);
    return listing->failed;
}

static bool add_arrays(struct listing *listing)
{
    struct snapshot *snapshot = listing->snapshot;
    struct error *error = listing->error;
    const char *path = listing->set->path;
    listing->set->traces = stored_array_open(snapshot, TRACES_DATASET, &listing->row_bytes, error);
    if (!listing->set->traces)
        return false;
    hid_t group = hdf5_open_object(snapshot->file, path, FIELDS_GROUP, error);
    if (group < 0)
        return false;
    herr_t outcome = H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, visit_field, listing);
    H5Oclose(group);
    if (outcome < 0)
        return fail_input(error, "%s: " FIELDS_GROUP " is damaged; restore the file from a copy",
                          path);
    return !listing->failed &&
           (!snapshot->journal.rows || listing->row_bytes == snapshot->journal.header.row_bytes ||
            fail_other_journal_rows(snapshot, error));
}

/* The checksums tell that there are any, so that the loss of the dataset does not go unnoticed. */
static bool add_negative_zeros(struct snapshot *snapshot, struct trace_set *set,
                               struct error *error)
{
    if (!value_is_float(set->float_type) || !schema_has_checksums(snapshot->file, OWN_GROUP))
        return true;
    size_t journal_offset = 0;
    struct array *bits = set->negative_zeros =
        stored_array_open(snapshot, NEGATIVE_ZEROS_DATASET, &journal_offset, error);
    return bits &&
           ((bits->type == VALUE_U8 && bits->columns == divide_up(set->traces->columns, 8)) ||
            fail_input(error, "%s: it does not fit the traces; restore the file from a copy",
                       bits->name));
}

static bool add_provenance(const struct snapshot *snapshot, struct trace_set *set,
                           struct error *error)
{
    json_t *stored = schema_read_provenance(snapshot->file, set->path, error);
    if (!stored)
        return false;
    set->provenance = json_pack("{s:i, s:b, s:s*}", "format", STORE_FORMAT, "unfinished",
                                snapshot->unfinished, "journal", snapshot_journal_loss(snapshot));
    bool ok = json_object_update_missing(set->provenance, stored) == 0;
    json_decref(stored);
    return ok || fail_run(error, "out of memory");
}

struct trace_set *snapshot_trace_set(struct snapshot *snapshot, struct warnings *warnings,
                                     struct error *error)
{
    struct trace_set *set = trace_set_create(snapshot->staged->path, "store", error);
    struct listing listing = {snapshot, set, .warnings = warnings, .error = error};
    if (set && add_arrays(&listing) && schema_read_scale(snapshot->file, set, error) &&
        add_negative_zeros(snapshot, set, error) && add_provenance(snapshot, set, error))
        return set;
    trace_set_close(set);
    return NULL;
}
