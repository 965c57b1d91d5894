#include "traces/store/stored_array.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "traces/hdf5/dataset.h"
#include "traces/store/attempt.h"

struct stored_array {
    struct array array;
    struct array *in_file;
    struct snapshot *snapshot;
    char *dataset;
    size_t journal_offset;
};

static bool is_same_store(const struct snapshot *now, const struct snapshot *then)
{
    struct stat a;
    struct stat b;
    return fstat(now->staged->descriptor, &a) == 0 && fstat(then->staged->descriptor, &b) == 0 &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino && now->traces >= then->traces;
}

static struct stored_array *reopen(const struct stored_array *stored, struct staged_file *staged)
{
    struct error ignored;
    size_t journal_offset = stored->journal_offset;
    hdf5_lock();
    struct snapshot *now = snapshot_open(staged, &ignored);
    struct array *array = now && is_same_store(now, stored->snapshot)
                              ? stored_array_open(now, stored->dataset, &journal_offset, &ignored)
                              : NULL;
    if (array && (array->type != stored->array.type || array->columns != stored->array.columns)) {
        array_close(array);
        array = NULL;
    }
    snapshot_release(now);
    hdf5_unlock();
    return (struct stored_array *)array;
}

static bool read_snapshot(const struct stored_array *stored, struct range rows,
                          struct range columns, void *out, struct read_scratch *scratch,
                          struct error *error)
{
    uint64_t boundary = stored->in_file->rows;
    struct range early = range_overlap(rows, (struct range){0, boundary});
    if (!range_is_empty(early) && !array_read(stored->in_file, early, columns, out, scratch, error))
        return false;

    const struct journal *journal = &stored->snapshot->journal;
    size_t size = value_size(stored->array.type);
    size_t length = range_length(columns) * size;
    for (uint64_t row = max_u64(rows.begin, boundary); row < rows.end; row++)
        memcpy((char *)out + (row - rows.begin) * length,
               (const char *)journal->row_data.data + (row - boundary) * journal->header.row_bytes +
                   stored->journal_offset + columns.begin * size,
               length);
    return true;
}

static bool read_present_state(const struct stored_array *stored, struct range rows,
                               struct range columns, void *out, struct read_scratch *scratch)
{
    struct error ignored;
    const char *path = stored->snapshot->staged->path;
    for (struct attempt attempt = {0}; attempt_begin(&attempt, path, &ignored);) {
        struct stored_array *now = reopen(stored, attempt.staged);
        bool ok = now && read_snapshot(now, rows, columns, out, scratch, &ignored);
        hdf5_lock();
        array_close((struct array *)now);
        hdf5_unlock();
        if (attempt_end(&attempt, ok))
            return ok;
    }
    return false;
}

static bool read_stored(struct array *array, struct range rows, struct range columns, void *out,
                        struct read_scratch *scratch, struct error *error)
{
    const struct stored_array *stored = (struct stored_array *)array;
    if (read_snapshot(stored, rows, columns, out, scratch, error))
        return true;
    /* A capture that continues the store overwrites a last band that was not full, and so upsets
     * our checksums of it. Its rows are the same in the store's later states. */
    struct range open_band = {round_down(stored->in_file->rows, array->block_rows),
                              stored->in_file->rows};
    if (!range_is_empty(range_overlap(rows, open_band)) &&
        read_present_state(stored, rows, columns, out, scratch))
        return true;
    if (error->kind == ERROR_INPUT)
        text_append(error->message, sizeof error->message,
                    "; if it was edited on purpose, " PLAIN_HDF5_REMEDY);
    return false;
}

static void close_stored(struct array *array)
{
    struct stored_array *stored = (struct stored_array *)array;
    array_close(stored->in_file);
    snapshot_release(stored->snapshot);
    free(stored->dataset);
    free(stored);
}

static bool check_rows(struct snapshot *snapshot, const char *dataset, uint64_t rows,
                       struct error *error)
{
    uint64_t committed = snapshot->commit.traces;
    if (rows < committed)
        return fail_input(error,
                          "%s: %s has %" PRIu64 " rows where %" PRIu64
                          " were stored, so another program has resized it; restore the file from "
                          "a copy, or " PLAIN_HDF5_REMEDY,
                          snapshot->staged->path, dataset, rows, committed);
    if (!journal_belongs(&snapshot->journal))
        snapshot->foreign_rows = max_u64(snapshot->foreign_rows, rows - committed);
    return true;
}

static struct array *open_in_file(struct snapshot *snapshot, const char *dataset,
                                  struct error *error)
{
    const char *path = snapshot->staged->path;
    struct dataset_form form;
    if (!schema_read_form(snapshot->file, path, dataset, &form, error) ||
        !check_rows(snapshot, dataset, form.shape[0], error))
        return NULL;
    uint32_t *checksums =
        schema_read_checksums(snapshot->file, path, dataset, &form,
                              divide_up(snapshot->traces_from_file, form.chunk[0]), error);
    if (!checksums)
        return NULL;
    struct dataset_options options = {.rows = snapshot->traces_from_file,
                                      .chunk_checksums = checksums};
    struct array *array = dataset_open(snapshot->file, path, dataset, &options, error);
    free(checksums);
    return array;
}

struct array *stored_array_open(struct snapshot *snapshot, const char *dataset,
                                size_t *journal_offset, struct error *error)
{
    static const struct array_ops ops = {.read = read_stored, .close = close_stored};
    struct stored_array *stored = allocate(1, sizeof *stored, error);
    if (!stored)
        return NULL;
    snapshot->references++;
    *stored = (struct stored_array){.snapshot = snapshot,
                                    .dataset = text_copy(dataset, error),
                                    .journal_offset = *journal_offset};
    stored->in_file = stored->dataset ? open_in_file(snapshot, dataset, error) : NULL;
    struct array *array = &stored->array;
    if (stored->in_file) {
        *array = *stored->in_file;
        size_t row_bytes = array->columns * value_size(array->type);
        array->ops = &ops;
        array->rows = snapshot->traces;
        array->index_bytes += snapshot->journal.rows * row_bytes;
        *journal_offset += row_bytes;
        if (!snapshot->journal.rows || *journal_offset <= snapshot->journal.header.row_bytes ||
            fail_other_journal_rows(snapshot, error))
            return array;
    }
    close_stored(array);
    return NULL;
}
