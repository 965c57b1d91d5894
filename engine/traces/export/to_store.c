/* The store. Floats that lie on a grid go in as codes; one that does not starts the file again. */
#include <string.h>
#include <unistd.h>

#include "traces/export/coding.h"
#include "traces/export/stream.h"
#include "traces/store/builder.h"

#define PARCEL_VALUES 65536

struct filler {
    struct buffer values, codes;
};

struct filling {
    struct exporter *exporter;
    struct store_field fields[MAX_FIELDS];
    struct store_layout layout;
    struct store_builder *builder;
    struct coding coding;
    atomic_bool left_grid;

    const struct slab *slab;
    struct parcelling parcelling;
    struct filler fillers[MAX_WRITING_THREADS];
};

static const char *admit(const struct exporter *exporter, struct outgoing *field)
{
    (void)exporter;
    return store_can_name_field(field->name) ? NULL : "HDF5 cannot have that name";
}

static void mark_negative_zeros(const struct filling *filling, struct parcel parcel,
                                const void *floats)
{
    size_t count = parcel_values(parcel);
    size_t width = range_length(parcel.columns);
    for (size_t i = 0; (i = find_negative_zero(floats, filling->coding.type, i, count)) < count;
         i++)
        store_builder_mark_negative_zero(filling->builder, parcel.rows.begin + i / width,
                                         parcel.columns.begin + i % width);
}

static void copy_negative_zeros(const struct filling *filling, struct parcel parcel)
{
    for (uint64_t row = parcel.rows.begin; row < parcel.rows.end; row++) {
        for (struct range rest = parcel.columns;
             (rest.begin = slab_next_negative_zero(filling->slab, row, rest)) < rest.end;
             rest.begin++)
            store_builder_mark_negative_zero(filling->builder, row, rest.begin);
    }
}

static bool put_parcel(void *context, size_t index, unsigned worker, struct error *error)
{
    struct filling *filling = context;
    struct filler *filler = &filling->fillers[worker];
    const struct outgoing *array = &filling->slab->arrays[0];
    struct parcel parcel = parcel_at(&filling->parcelling, index);
    if (!buffer_reserve(&filler->values, PARCEL_VALUES * sizeof(double), error) ||
        !buffer_reserve(&filler->codes, PARCEL_VALUES * sizeof(int16_t), error))
        return false;
    const void *values = slab_values(filling->slab, 0, parcel, filler->values.data);
    if (array->negative_zeros)
        copy_negative_zeros(filling, parcel);
    if (!array->field && filling->coding.kind != CODING_NONE) {
        if (!coding_encode(&filling->coding, values, parcel_values(parcel), filler->codes.data)) {
            filling->left_grid = true;
            return fail_run(error, "%s: a sample is off the grid", array->source->name);
        }
        mark_negative_zeros(filling, parcel, values);
        values = filler->codes.data;
    }
    store_builder_put(filling->builder, parcel.rows, parcel.columns, values);
    return true;
}

/* From the first parcel that fails, whichever thread came upon which. */
static void revise_coding(struct filling *filling)
{
    struct error ignored;
    size_t index = 0;
    while (index + 1 < parcel_count(&filling->parcelling) &&
           put_parcel(filling, index, 0, &ignored))
        index++;
    struct parcel parcel = parcel_at(&filling->parcelling, index);
    coding_revise(&filling->coding,
                  slab_values(filling->slab, 0, parcel, filling->fillers[0].values.data),
                  parcel_values(parcel));
}

static bool put_slab(void *context, const struct slab *slab, struct pool *pool, struct error *error)
{
    struct filling *filling = context;
    struct chunk_shape window = store_builder_window(filling->builder);
    uint64_t across = range_piece_count(slab->columns, window.columns);
    filling->slab = slab;
    for (uint64_t i = 0; i < range_piece_count(slab->rows, window.rows) * across; i++) {
        struct parcel part = {range_piece(slab->rows, window.rows, i / across),
                              range_piece(slab->columns, window.columns, i % across)};
        filling->parcelling = (struct parcelling){part, PARCEL_VALUES, 0};
        if (!pool_run(pool, parcel_count(&filling->parcelling), put_parcel, filling, error)) {
            if (filling->left_grid)
                revise_coding(filling);
            return false;
        }
        bool at_bottom = part.rows.end % window.rows == 0 || part.rows.end == slab->exporter->rows;
        bool at_edge = part.columns.end % window.columns == 0 ||
                       part.columns.end == range_length(slab->arrays[0].columns);
        if (at_bottom && at_edge && !store_builder_flush(filling->builder, pool, error))
            return false;
    }
    return true;
}

static bool write_array(struct filling *filling, size_t index, struct error *error)
{
    if (!store_builder_begin(filling->builder, index ? &filling->fields[index - 1] : NULL, error))
        return false;
    struct slab_sink sink = {put_slab, filling, store_builder_bytes(filling->builder),
                             PARCEL_VALUES * (sizeof(double) + sizeof(int16_t)) +
                                 store_builder_thread_bytes(filling->builder)};
    return stream_arrays(filling->exporter, &filling->exporter->arrays[index], 1, &sink, error);
}

static void lay_out(struct filling *filling)
{
    const struct exporter *exporter = filling->exporter;
    const struct outgoing *traces = &exporter->arrays[0];
    enum export_compression compression = exporter->request->config->compression;
    for (size_t i = 1; i < exporter->array_count; i++) {
        const struct outgoing *field = &exporter->arrays[i];
        filling->fields[i - 1] = (struct store_field){field->name, field->type, field->columns.end};
    }
    bool coded = filling->coding.kind != CODING_NONE;
    filling->layout = (struct store_layout){
        .type = coded ? VALUE_I16 : traces->type,
        .float_type = coded ? traces->type : exporter->request->input->set->float_type,
        .samples = range_length(traces->columns),
        .scale = coded ? filling->coding.grid.step : exporter->scale,
        .offset = coded ? filling->coding.grid.origin : exporter->offset,
        .fields = filling->fields,
        .field_count = exporter->array_count - 1,
        .compression =
            compression ? (enum compression)(compression - EXPORT_UNCOMPRESSED) : COMPRESSION_NONE,
        .expected_traces = exporter->rows,
        .is_complete = true,
    };
}

static bool write_traces(struct filling *filling, struct error *error)
{
    const struct new_file *file = &filling->exporter->destination.targets[0].file;
    for (;;) {
        lay_out(filling);
        filling->left_grid = false;
        filling->builder =
            store_builder_create(file->descriptor, file->path, &filling->layout, error);
        bool written = filling->builder && write_array(filling, 0, error);
        if (written ? coding_settle(&filling->coding) : !filling->left_grid)
            return written;
        store_builder_free(filling->builder);
        filling->builder = NULL;
        if (ftruncate(file->descriptor, 0) != 0)
            return fail_to_write(file->path, error);
    }
}

static bool write_store(struct exporter *exporter, struct error *error)
{
    struct filling filling = {.exporter = exporter};
    bool ok = coding_choose(&filling.coding, exporter, error) && write_traces(&filling, error);
    for (size_t i = 1; ok && i < exporter->array_count; i++)
        ok = write_array(&filling, i, error);
    lay_out(&filling);
    json_t *provenance = json_pack("{s:[], s:o}", "captures", "source", describe_origin(exporter));
    ok = ok && store_builder_finish(filling.builder, &filling.layout, provenance, error);
    exporter->stored_type = filling.layout.type;
    exporter->scale = filling.layout.scale;
    exporter->offset = filling.layout.offset;

    json_decref(provenance);
    store_builder_free(filling.builder);
    coding_free(&filling.coding);
    for (size_t i = 0; i < COUNT_OF(filling.fillers); i++) {
        buffer_free(&filling.fillers[i].values);
        buffer_free(&filling.fillers[i].codes);
    }
    return ok;
}

const struct writer store_writer = {.format = "store",
                                    .extensions = {".h5", ".hdf5", ".ets"},
                                    .most_compression = EXPORT_SHUFFLE_DEFLATE,
                                    .keeps_scale = true,
                                    .admit = admit,
                                    .plan = plan_one_file,
                                    .write = write_store};
