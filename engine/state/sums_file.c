#include "state/sums_file.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "state/fingerprint.h"

#define NOT_FOUND SIZE_MAX

_Static_assert(sizeof(union column_sums) == 32, "the file's format depends on it");

/* Its first row tells a derived field from one that another key would give. */
static json_t *name_field(const struct field *field, const struct input *input, struct error *error)
{
    if (!field)
        return json_string("powers");
    const struct range rows = {input->traces.begin, input->traces.begin + 1};
    uint32_t crc = 0;
    return checksum_array(field->values, rows, (struct range){0, field->values->columns}, &crc,
                          error)
               ? json_pack("[oI]", json_text(field->name), (json_int_t)crc)
               : NULL;
}

static json_t *describe_tables(const struct selection *selection, const struct input *input,
                               struct error *error)
{
    json_t *tables = json_array();
    json_t *field = NULL;
    for (size_t i = 0; tables && i < selection->table_count; i++) {
        const struct class_table *table = &selection->tables[i];
        if (i == 0 || table->field != table[-1].field) {
            json_decref(field);
            field = name_field(table->field, input, error);
        }
        json_t *entry =
            json_pack("{s[OIIi] so}", "of", field, (json_int_t)table->byte,
                      table->partner_mask ? (json_int_t)table->partner : -1, table->partner_mask,
                      "samples", json_range(selection->table_samples[i]));
        if (json_array_append_new(tables, entry) != 0) {
            json_decref(tables);
            tables = NULL;
        }
    }
    json_decref(field);
    return tables;
}

static json_t *name_selection(const struct selection *selection)
{
    const struct grouping *grouping = selection->grouping;
    return grouping ? json_pack("[oIi]", json_text(selection->condition),
                                (json_int_t)grouping->digest, (int)selection->cell)
                    : json_text(selection->condition);
}

json_t *sums_layout(const struct roster *roster, const struct input *input, struct error *error)
{
    json_t *layout = json_array();
    for (size_t i = 0; i < roster->selection_count; i++) {
        const struct selection *selection = &roster->selections[i];
        json_t *tables = describe_tables(selection, input, error);
        if (!tables) {
            json_decref(layout);
            return NULL;
        }
        json_array_append_new(layout,
                              json_pack("{so so so}", "of", name_selection(selection), "samples",
                                        json_range(selection->samples), "tables", tables));
    }
    return layout;
}

json_t *describe_encoding(const struct encoding *encoding)
{
    static const char *const names[] = {"int16", "int32", "float32", "float64"};
    return json_pack("{ss sf sf}", "lanes", names[encoding->type], "step", encoding->grid.step,
                     "origin", encoding->grid.origin);
}

/* Up to 65,535 samples of magnitude 2^15 fit 32 bits. */
static size_t stored_cell_bytes(const struct selection *selection)
{
    uint64_t largest = 0;
    for (size_t table = 0; table < selection->table_count; table++) {
        for (size_t v = 0; v < CLASSES; v++)
            largest = max_u64(largest, selection->tables[table].counts[v]);
    }
    return selection->sums->shape.type == LANE_I16 && largest <= UINT16_MAX ? 4 : 8;
}

static bool has_sums(const struct selection *selection, struct range strip)
{
    return selection->traces > 0 && !range_is_empty(range_overlap(selection->samples, strip));
}

uint64_t sums_file_size(const struct roster *roster)
{
    uint64_t size = 0;
    for (size_t i = 0; i < roster->selection_count; i++) {
        const struct selection *selection = &roster->selections[i];
        const struct range panel = selection->sums->panel;
        const size_t cell_bytes = stored_cell_bytes(selection);
        size += range_length(range_overlap(selection->samples, panel)) * sizeof(union column_sums);
        for (size_t table = 0; table < selection->table_count; table++)
            size += range_length(range_overlap(selection->table_samples[table], panel)) * CLASSES *
                    cell_bytes;
    }
    return size;
}

/* One table in both its forms. */
struct cells {
    int64_t wide[CLASSES * MAX_LANES];
    int32_t narrow[CLASSES * MAX_LANES];
};

/* The lanes outside the panel hold whatever was in the tiles. */
static void clear_unused_lanes(int64_t *cells, struct range strip, size_t lanes)
{
    const size_t first = strip.begin % lanes;
    const size_t end = first + range_length(strip);
    for (size_t v = 0; range_length(strip) < lanes && v < CLASSES; v++, cells += lanes) {
        memset(cells, 0, first * sizeof *cells);
        memset(cells + end, 0, (lanes - end) * sizeof *cells);
    }
}

static bool write_strip(struct state_writer *writer, struct sums *sums, size_t strip,
                        size_t cell_bytes, struct cells *cells, struct error *error)
{
    const struct range samples = sums_strip(sums, strip);
    const size_t lanes = lane_count(sums->shape.type);
    union column_sums columns[MAX_LANES];
    if (!sums->ops->export_columns(sums, strip, columns, error) ||
        !state_put(writer, columns, lanes * sizeof *columns, error))
        return false;
    for (size_t table = 0; table < sums->shape.table_count; table++) {
        if (!sums_want_table(sums, table, samples))
            continue;
        if (!sums->ops->export_table(sums, strip, table, cells->wide, error))
            return false;
        clear_unused_lanes(cells->wide, samples, lanes);
        for (size_t i = 0; cell_bytes == 4 && i < CLASSES * lanes; i++)
            cells->narrow[i] = (int32_t)cells->wide[i];
        if (!state_put(writer, cell_bytes == 4 ? (void *)cells->narrow : cells->wide,
                       CLASSES * lanes * cell_bytes, error))
            return false;
    }
    return true;
}

bool sums_file_write(const char *path, const struct roster *roster, const json_t *layout,
                     const struct encoding *encoding, struct error *error)
{
    struct state_writer writer = {0};
    struct cells *cells = allocate(1, sizeof *cells, error);
    json_t *places = json_array();
    bool ok = cells && state_begin(&writer, path, error);
    for (size_t i = 0; ok && i < roster->selection_count; i++) {
        const struct selection *selection = &roster->selections[i];
        struct sums *sums = selection->sums;
        const size_t cell_bytes = stored_cell_bytes(selection);
        json_array_append_new(places, json_pack("{sI sI sI}", "at", (json_int_t)writer.size,
                                                "cell_bytes", (json_int_t)cell_bytes, "traces",
                                                (json_int_t)selection->traces));
        for (size_t strip = 0; ok && strip < sums_strip_count(sums); strip++)
            ok = !has_sums(selection, sums_strip(sums, strip)) ||
                 write_strip(&writer, sums, strip, cell_bytes, cells, error);
    }
    json_t *index =
        ok ? json_pack("{so so sO sO}", "samples", json_range(roster->selections->sums->panel),
                       "encoding", describe_encoding(encoding), "layout", layout, "places", places)
           : NULL;
    json_decref(places);
    free(cells);
    return state_publish(&writer, index, error);
}

/* For selections and tables alike: the saved one that is of the same thing, and no narrower. */
static size_t find_cover(const json_t *saved, const json_t *wanted)
{
    for (size_t i = 0; i < json_array_size(saved); i++) {
        const json_t *entry = json_array_get(saved, i);
        if (json_equal(json_object_get(entry, "of"), json_object_get(wanted, "of")) &&
            range_covers(range_of(entry, "samples"), range_of(wanted, "samples")))
            return i;
    }
    return NOT_FOUND;
}

bool sums_file_serves(const struct state_reader *file, const json_t *layout,
                      const struct encoding *encoding)
{
    const json_t *saved = json_object_get(file->index, "layout");
    json_t *own_encoding = describe_encoding(encoding);
    bool serves = json_equal(own_encoding, json_object_get(file->index, "encoding"));
    json_decref(own_encoding);
    for (size_t i = 0; serves && i < json_array_size(layout); i++) {
        const json_t *wanted = json_array_get(layout, i);
        const json_t *cover = json_array_get(saved, find_cover(saved, wanted));
        const json_t *tables = json_object_get(wanted, "tables");
        serves = cover != NULL;
        for (size_t table = 0; serves && table < json_array_size(tables); table++)
            serves = find_cover(json_object_get(cover, "tables"), json_array_get(tables, table)) !=
                     NOT_FOUND;
    }
    return serves;
}

/* Where one selection's sums lie in a file. */
struct source {
    struct state_reader *file;
    struct range samples; /* the selection's, as saved */
    size_t cell_bytes, table_count;
    struct range table_samples[MAX_CLASS_TABLES];
    size_t saved_table[MAX_CLASS_TABLES]; /* for each of the selection's own */
    uint64_t table_at[MAX_CLASS_TABLES];  /* in the strip at hand */
    struct cells cells;
};

static bool load_table(struct source *source, struct sums *sums, size_t strip, size_t table,
                       struct error *error)
{
    struct cells *cells = &source->cells;
    const size_t count = cells_per_table(sums->shape.type);
    source->file->offset = source->table_at[source->saved_table[table]];
    if (!state_get(source->file, source->cell_bytes == 4 ? (void *)cells->narrow : cells->wide,
                   count * source->cell_bytes, error))
        return false;
    for (size_t i = 0; source->cell_bytes == 4 && i < count; i++)
        cells->wide[i] = cells->narrow[i];
    return sums->ops->import_table(sums, strip, table, cells->wide, error);
}

static bool load_strip(struct source *source, struct sums *sums, size_t strip, struct error *error)
{
    union column_sums columns[MAX_LANES];
    bool ok =
        state_get(source->file, columns, lane_count(sums->shape.type) * sizeof *columns, error) &&
        sums->ops->import_columns(sums, strip, columns, error);
    for (size_t table = 0; ok && table < sums->shape.table_count; table++)
        ok = !sums_want_table(sums, table, sums_strip(sums, strip)) ||
             load_table(source, sums, strip, table, error);
    return ok;
}

static bool load_selection(struct source *source, const struct selection *selection, uint64_t at,
                           struct error *error)
{
    struct sums *sums = selection->sums;
    const size_t lanes = lane_count(sums->shape.type);
    const struct range saved = range_of(source->file->index, "samples");
    for (size_t i = 0; i < range_piece_count(saved, lanes); i++) {
        const struct range strip = range_piece(saved, lanes, i);
        if (range_is_empty(range_overlap(source->samples, strip)))
            continue;
        source->file->offset = at;
        at += lanes * sizeof(union column_sums);
        for (size_t table = 0; table < source->table_count; table++) {
            source->table_at[table] = at;
            if (!range_is_empty(range_overlap(source->table_samples[table], strip)))
                at += CLASSES * lanes * source->cell_bytes;
        }
        const struct range own = range_overlap(strip, sums->panel);
        if (has_sums(selection, own) &&
            !load_strip(source, sums, sums_slot(sums, own.begin) / lanes, error))
            return false;
    }
    return true;
}

static bool find_and_load(struct source *source, const struct selection *selection,
                          const json_t *wanted, struct error *error)
{
    const json_t *layout = json_object_get(source->file->index, "layout");
    const size_t index = find_cover(layout, wanted);
    const json_t *place = json_array_get(json_object_get(source->file->index, "places"), index);
    const json_t *tables = json_object_get(json_array_get(layout, index), "tables");
    source->samples = range_of(json_array_get(layout, index), "samples");
    source->cell_bytes = count_of(place, "cell_bytes") == 4 ? 4 : 8;
    source->table_count = min_u64(json_array_size(tables), MAX_CLASS_TABLES);
    bool fits = place && count_of(place, "traces") == selection->traces;
    for (size_t i = 0; i < source->table_count; i++)
        source->table_samples[i] = range_of(json_array_get(tables, i), "samples");
    for (size_t i = 0; i < selection->table_count; i++) {
        source->saved_table[i] =
            find_cover(tables, json_array_get(json_object_get(wanted, "tables"), i));
        fits &= source->saved_table[i] < source->table_count;
    }
    if (!fits)
        return fail_run(error, "%s: its sums are not of these traces; run again with --fresh",
                        source->file->path);
    return load_selection(source, selection, count_of(place, "at"), error);
}

bool sums_file_load(const char *path, struct roster *roster, const json_t *layout,
                    struct error *error)
{
    struct state_reader file = {0};
    struct source *source = allocate(1, sizeof *source, error);
    bool ok = source && state_open(&file, path, false, error);
    for (size_t i = 0; ok && i < roster->selection_count; i++) {
        source->file = &file;
        ok = find_and_load(source, &roster->selections[i], json_array_get(layout, i), error);
    }
    state_close(&file);
    free(source);
    return ok;
}
