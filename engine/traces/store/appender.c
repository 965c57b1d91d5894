#include "traces/store/appender.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/text.h"

/* Damage to a journal record costs all of its rows, so they are kept small. */
#define JOURNAL_RECORD_BYTES MIB

static bool load_unfinished_band(const struct appender *appender, struct band *band,
                                 struct array *array, struct error *error)
{
    struct range rows = {appender->band_start, appender->count};
    struct buffer values = {0};
    struct read_scratch scratch = {0};
    bool ok =
        buffer_reserve(&values, range_length(rows) * band->row_bytes, error) &&
        array_read(array, rows, (struct range){0, array->columns}, values.data, &scratch, error);
    if (ok)
        band_put(band, (struct range){0, range_length(rows)}, values.data);
    read_scratch_free(&scratch);
    buffer_free(&values);
    return ok;
}

/* Takes over the name. A field that another program added is left as it is. */
static bool add_lane(struct appender *appender, char *name, struct array *array,
                     struct error *error)
{
    hid_t file = appender->snapshot->file;
    if (!name || !schema_has_checksums(file, name)) {
        bool ok = name != NULL;
        free(name);
        return ok;
    }
    struct lane *lane = &appender->lanes[appender->lane_count++];
    *lane = (struct lane){.name = name, .dataset = H5I_INVALID_HID, .checksums = H5I_INVALID_HID};
    struct dataset_form form;
    if (!schema_read_form(file, appender->staged->path, name, &form, error))
        return false;
    if (!form.can_append || form.chunk[0] != appender->band_rows)
        return fail_input(error,
                          "%s: another program has rewritten it in a form that cannot grow; "
                          "capture to a new file",
                          array->name);
    struct chunk_shape shape = {form.chunk[0], form.chunk[1]};
    if (!band_init(&lane->band, array->type, array->columns, shape, form.compression, error))
        return false;
    appender->row_bytes += lane->band.row_bytes;
    return load_unfinished_band(appender, &lane->band, array, error);
}

static bool add_lanes(struct appender *appender, struct error *error)
{
    const struct trace_set *set = appender->set;
    appender->lanes = allocate(1 + set->field_count, sizeof *appender->lanes, error);
    bool ok =
        appender->lanes && add_lane(appender, text_copy(TRACES_DATASET, error), set->traces, error);
    for (size_t i = 0; ok && i < set->field_count; i++)
        ok = add_lane(appender, text_format(error, FIELDS_GROUP "/%s", set->fields[i].name),
                      set->fields[i].values, error);
    return ok;
}

bool appender_open(struct appender *appender, const char *path, struct pool *pool,
                   struct error *error)
{
    *appender = (struct appender){.pool = pool, .file = H5I_INVALID_HID};
    appender->staged = staged_create_for_writing(path, error);
    if (!appender->staged || !journal_writer_init(&appender->journal, path, error))
        return false;
    struct snapshot *snapshot = appender->snapshot = snapshot_open(appender->staged, error);
    if (!snapshot)
        return false;
    struct warnings ignored = {0};
    appender->set = snapshot_trace_set(snapshot, &ignored, error);
    warnings_free(&ignored);
    if (!appender->set)
        return false;
    appender->count = appender->committed = snapshot->traces;
    appender->commit = snapshot->commit;
    appender->stamp = snapshot->stamp;
    appender->band_rows = appender->set->traces->block_rows;
    appender->band_start = round_down(snapshot->traces, appender->band_rows);
    appender->provenance = schema_read_provenance(snapshot->file, path, error);
    if (snapshot->foreign_rows)
        return fail_input(error, FOREIGN_ROWS_MESSAGE, path, snapshot->foreign_rows,
                          snapshot->traces);
    return appender->provenance && add_lanes(appender, error);
}

/* The stamp comes last: once it is there, so are all the patches. */
static bool apply_commit(struct appender *appender, struct stamp stamp, struct error *error)
{
    struct staged_file *staged = appender->staged;
    appender->stamp = stamp;
    return staged_apply(staged, error) &&
           write_at(staged->descriptor, &stamp, sizeof stamp, appender->commit.stamp_address,
                    staged->path, error);
}

static bool settle_old_journal(struct appender *appender, struct error *error)
{
    const struct journal *journal = &appender->snapshot->journal;
    if ((journal->state == JOURNAL_FOREIGN || journal->state == JOURNAL_DAMAGED) &&
        !journal_keep_copy(journal, error))
        return false;
    return !journal->pending || apply_commit(appender, journal->header.after, error);
}

static void forget_snapshot(struct appender *appender)
{
    trace_set_close(appender->set);
    snapshot_release(appender->snapshot);
    appender->set = NULL;
    appender->snapshot = NULL;
}

static bool fail_to_change(const struct appender *appender, struct error *error)
{
    return fail_hdf5(error, ERROR_FAILED, "%s: HDF5 cannot change the store",
                     appender->staged->path);
}

static bool open_datasets(struct appender *appender, struct error *error)
{
    if (H5Fstart_swmr_write(appender->file) < 0)
        return fail_to_change(appender, error);
    for (size_t i = 0; i < appender->lane_count; i++) {
        struct lane *lane = &appender->lanes[i];
        lane->dataset = H5Dopen2(appender->file, lane->name, H5P_DEFAULT);
        lane->checksums = schema_open_checksums(appender->file, lane->name);
        if (lane->dataset < 0 || lane->checksums < 0)
            return fail_to_change(appender, error);
    }
    return true;
}

bool appender_start(struct appender *appender, const char *list, json_t *record,
                    struct error *error)
{
    bool has_record = record != NULL;
    json_t *provenance = appender->provenance;
    if (has_record && !json_object_get(provenance, list))
        json_object_set_new(provenance, list, json_array());
    if (has_record && json_array_append_new(json_object_get(provenance, list), record) != 0)
        return fail_run(error, "%s: cannot extend its provenance", appender->staged->path);

    bool end_is_in_doubt =
        appender->snapshot->unfinished && !journal_belongs(&appender->snapshot->journal);
    if (!settle_old_journal(appender, error))
        return false;
    forget_snapshot(appender);
    appender->file = staged_open(appender->staged, H5F_ACC_RDWR, error);
    if (appender->file < 0)
        return false;
    if (end_is_in_doubt && H5Fincrement_filesize(appender->file, 0) < 0)
        return fail_to_change(appender, error);
    if (!has_record)
        return open_datasets(appender, error);

    /* Before SWMR starts, since that never reuses the space of the old text. And committed at
     * once, since a band could otherwise land on that space while the file still points to it. */
    appender->file_changed = true;
    return schema_write_provenance(appender->file, appender->staged->path, provenance, error) &&
           open_datasets(appender, error) && appender_commit(appender, error);
}

uint64_t appender_next_row(const struct appender *appender)
{
    return appender->count - appender->band_start;
}

uint64_t appender_room(const struct appender *appender)
{
    return appender->band_rows - appender_next_row(appender);
}

static bool write_lane(struct appender *appender, struct lane *lane, struct error *error)
{
    struct band *band = &lane->band;
    if (!band_seal(band, appender_next_row(appender), appender->pool, error))
        return false;
    uint64_t index = appender->band_start / appender->band_rows;
    hsize_t shape[] = {appender->count, band->row_bytes / band->value_size};
    bool ok = schema_write_checksums(lane->checksums, index, band->chunk_count, band->checksums) &&
              H5Dset_extent(lane->dataset, shape) >= 0;
    appender->staged->direct = true;
    for (size_t i = 0; ok && i < band->chunk_count && !appender->staged->failure.kind; i++) {
        size_t size = 0;
        const void *chunk = band_stored_chunk(band, i, &size);
        hsize_t origin[] = {appender->band_start, i * band->shape.columns};
        ok = H5Dwrite_chunk(lane->dataset, H5P_DEFAULT, 0, origin, size, chunk) >= 0;
    }
    appender->staged->direct = false;
    return (ok || fail_to_change(appender, error)) && staged_check(appender->staged, error);
}

static bool write_band(struct appender *appender, struct error *error)
{
    hdf5_prepare();
    for (size_t i = 0; i < appender->lane_count; i++) {
        if (!write_lane(appender, &appender->lanes[i], error))
            return false;
    }
    appender->commit.traces = appender->count;
    appender->band_start = appender->count;
    appender->file_changed = true;
    return true;
}

bool appender_advance(struct appender *appender, uint64_t count, struct error *error)
{
    appender->count += count;
    return appender_room(appender) > 0 ||
           (write_band(appender, error) &&
            start_writeback(appender->staged->descriptor, appender->staged->path, error));
}

static bool journal_rows_from(struct appender *appender, uint64_t first, struct error *error)
{
    struct range rows = {first - appender->band_start, appender_next_row(appender)};
    uint64_t step = max_u64(1, JOURNAL_RECORD_BYTES / appender->row_bytes);
    for (uint64_t i = 0; i < range_piece_count(rows, step); i++) {
        struct range piece = range_piece(rows, step, i);
        if (!buffer_reserve(&appender->journal_rows, step * appender->row_bytes, error))
            return false;
        char *next = appender->journal_rows.data;
        for (size_t j = 0; j < appender->lane_count; j++) {
            band_get(&appender->lanes[j].band, piece, next, appender->row_bytes);
            next += appender->lanes[j].band.row_bytes;
        }
        if (!journal_append(&appender->journal, appender->journal_rows.data,
                            range_length(piece) * appender->row_bytes, error))
            return false;
    }
    if (!journal_sync(&appender->journal, error))
        return false;
    appender->committed = appender->count;
    return true;
}

static bool commit_patches(struct appender *appender, struct error *error)
{
    struct journal_header header = {.before = appender->stamp,
                                    .after = stamp_create(),
                                    .stamp_address = appender->commit.stamp_address,
                                    .file_rows = appender->commit.traces,
                                    .first_row = appender->band_start,
                                    .row_bytes = appender->row_bytes};
    appender->file_changed = false;
    return staged_prepare(appender->staged, error) &&
           journal_begin(&appender->journal, header, appender->staged, error) &&
           journal_rows_from(appender, appender->band_start, error) &&
           apply_commit(appender, header.after, error);
}

static bool note_commit(struct appender *appender, bool open, struct error *error)
{
    hdf5_prepare();
    const char *path = appender->staged->path;
    if (appender->provenance_changed &&
        !schema_update_provenance(appender->file, path, appender->provenance, error))
        return false;
    appender->provenance_changed = false;
    appender->commit.open = open;
    return schema_write_commit(appender->file, path, appender->commit, error);
}

bool appender_commit(struct appender *appender, struct error *error)
{
    if (!appender->file_changed)
        return appender->committed == appender->count ||
               journal_rows_from(appender, appender->committed, error);
    return note_commit(appender, true, error) &&
           (H5Fflush(appender->file, H5F_SCOPE_LOCAL) >= 0 || fail_to_change(appender, error)) &&
           commit_patches(appender, error);
}

/* What the library writes on closing stays among the patches. */
static bool close_library(struct appender *appender)
{
    hdf5_prepare();
    bool ok = true;
    for (size_t i = 0; i < appender->lane_count; i++) {
        ok &= H5Oclose(appender->lanes[i].dataset) >= 0;
        ok &= H5Oclose(appender->lanes[i].checksums) >= 0;
    }
    ok &= H5Fclose(appender->file) >= 0;
    appender->file = H5I_INVALID_HID;
    return ok;
}

bool appender_finish(struct appender *appender, struct error *error)
{
    struct staged_file *staged = appender->staged;
    return (appender_next_row(appender) == 0 || write_band(appender, error)) &&
           note_commit(appender, false, error) &&
           (close_library(appender) || fail_to_change(appender, error)) &&
           commit_patches(appender, error) && sync_file(staged->descriptor, staged->path, error) &&
           journal_remove(&appender->journal, error);
}

void appender_free(struct appender *appender)
{
    if (appender->file > 0)
        close_library(appender);
    forget_snapshot(appender);
    for (size_t i = 0; i < appender->lane_count; i++) {
        band_free(&appender->lanes[i].band);
        free(appender->lanes[i].name);
    }
    free(appender->lanes);
    json_decref(appender->provenance);
    buffer_free(&appender->journal_rows);
    journal_writer_free(&appender->journal);
    staged_release(appender->staged);
}
