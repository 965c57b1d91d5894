#include "traces/store/builder.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/text.h"
#include "traces/store/schema.h"
#include "traces/store/staged_file.h"

#define LONG_ROW_WINDOW_BYTES (8 * MIB)
/* The library's index is written out this often, so that it never fills the memory. */
#define CHUNKS_BETWEEN_FLUSHES 65536

/* An array under construction. Its band is one window. */
struct array_writer {
    struct band band;
    hid_t dataset, checksums;
    uint64_t columns, across, chunks_written;
    uint32_t *band_checksums;
};

struct store_builder {
    struct staged_file *staged;
    hid_t file;
    struct store_layout layout;
    struct chunk_shape chunk, window;
    struct array_writer values, signs;
    atomic_bool has_negative_zeros;
    uint64_t unflushed_chunks;
};

static bool fail_to_build(const struct store_builder *builder, struct error *error)
{
    return staged_check(builder->staged, error) &&
           fail_hdf5(error, ERROR_FAILED, "%s: HDF5 cannot write the store", builder->staged->path);
}

struct store_builder *store_builder_create(int descriptor, const char *path,
                                           const struct store_layout *layout, struct error *error)
{
    struct store_builder *builder = allocate(1, sizeof *builder, error);
    if (!builder)
        return NULL;
    builder->layout = *layout;
    builder->chunk = choose_chunk_shape(layout);
    int own = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (own >= 0 || fail_to_write(path, error))
        builder->staged = staged_create(own, path, error);
    hdf5_lock();
    if (builder->staged)
        builder->file = staged_open(builder->staged, H5F_ACC_TRUNC, error);
    bool ok = builder->file > 0 && schema_create(builder->file, path, layout, error);
    hdf5_unlock();
    if (ok)
        return builder;
    store_builder_free(builder);
    return NULL;
}

static void close_array(struct array_writer *array)
{
    if (array->dataset > 0)
        H5Oclose(array->dataset);
    if (array->checksums > 0)
        H5Oclose(array->checksums);
    band_free(&array->band);
    free(array->band_checksums);
    *array = (struct array_writer){0};
}

static void close_arrays(struct store_builder *builder)
{
    hdf5_lock();
    close_array(&builder->values);
    close_array(&builder->signs);
    hdf5_unlock();
    builder->has_negative_zeros = false;
}

void store_builder_free(struct store_builder *builder)
{
    if (!builder)
        return;
    close_arrays(builder);
    if (builder->file > 0)
        H5Fclose(builder->file);
    staged_release(builder->staged);
    free(builder);
}

static bool open_dataset(struct store_builder *builder, struct array_writer *array,
                         const char *name, struct error *error)
{
    array->across = divide_up(array->columns, array->band.shape.columns);
    array->band_checksums = allocate(array->across, sizeof *array->band_checksums, error);
    array->dataset = H5Dopen2(builder->file, name, H5P_DEFAULT);
    array->checksums = schema_open_checksums(builder->file, name);
    hsize_t shape[] = {builder->layout.expected_traces, array->columns};
    return array->band_checksums &&
           ((array->checksums >= 0 && H5Dset_extent(array->dataset, shape) >= 0) ||
            fail_to_build(builder, error));
}

/* One bit for each sample, in chunks that match those of the traces. */
static bool prepare_signs(struct store_builder *builder, struct error *error)
{
    struct chunk_shape chunk = {builder->chunk.rows, divide_up(builder->chunk.columns, CHAR_BIT)};
    builder->signs.columns = divide_up(builder->layout.samples, CHAR_BIT);
    return band_init(&builder->signs.band, VALUE_U8, divide_up(builder->window.columns, CHAR_BIT),
                     chunk, COMPRESSION_DEFLATE, error);
}

bool store_builder_begin(struct store_builder *builder, const struct store_field *field,
                         struct error *error)
{
    close_arrays(builder);
    const struct store_layout *layout = &builder->layout;
    struct store_field array =
        field ? *field : (struct store_field){"", layout->type, layout->samples};
    struct chunk_shape chunk = {builder->chunk.rows, field ? field->width : builder->chunk.columns};
    builder->values.columns = array.width;
    builder->window = (struct chunk_shape){chunk.rows, array.width};
    if (chunk.rows == 1)
        builder->window.columns =
            min_u64(array.width, LONG_ROW_WINDOW_BYTES / value_size(array.type));

    char *name = text_format(error, "%s%s", field ? FIELDS_GROUP "/" : TRACES_DATASET, array.name);
    hdf5_lock();
    bool ok = name &&
              band_init(&builder->values.band, array.type, builder->window.columns, chunk,
                        layout->compression, error) &&
              open_dataset(builder, &builder->values, name, error) &&
              (field || !value_is_float(layout->float_type) || prepare_signs(builder, error));
    hdf5_unlock();
    free(name);
    return ok;
}

size_t store_builder_bytes(const struct store_builder *builder)
{
    return band_bytes(&builder->values.band) + band_bytes(&builder->signs.band);
}

size_t store_builder_thread_bytes(const struct store_builder *builder)
{
    return band_thread_bytes(&builder->values.band) + band_thread_bytes(&builder->signs.band);
}

struct chunk_shape store_builder_window(const struct store_builder *builder)
{
    return builder->window;
}

static struct range within(struct range range, uint64_t period)
{
    return (struct range){range.begin % period, range.begin % period + range_length(range)};
}

void store_builder_put(struct store_builder *builder, struct range rows, struct range columns,
                       const void *values)
{
    band_put_part(&builder->values.band, within(rows, builder->window.rows),
                  within(columns, builder->window.columns), values);
}

void store_builder_mark_negative_zero(struct store_builder *builder, uint64_t row, uint64_t column)
{
    column %= builder->window.columns;
    uint8_t *byte = band_place(&builder->signs.band, row % builder->window.rows, column / CHAR_BIT);
    __atomic_fetch_or(byte, 1U << column % CHAR_BIT, __ATOMIC_RELAXED);
    if (!builder->has_negative_zeros)
        builder->has_negative_zeros = true;
}

/* Writes a sealed chunk as the array's next one. */
static bool write_chunk(struct store_builder *builder, struct array_writer *array,
                        const struct band *band, size_t index, struct error *error)
{
    uint64_t down = array->chunks_written / array->across;
    uint64_t across = array->chunks_written++ % array->across;
    hsize_t origin[] = {down * band->shape.rows, across * band->shape.columns};
    size_t size = 0;
    const void *chunk = band_stored_chunk(band, index, &size);
    array->band_checksums[across] = band->checksums[index];
    builder->unflushed_chunks++;
    hdf5_lock();
    builder->staged->direct = true;
    bool ok = H5Dwrite_chunk(array->dataset, H5P_DEFAULT, 0, origin, size, chunk) >= 0;
    builder->staged->direct = false;
    ok = ok &&
         (across + 1 < array->across ||
          schema_write_checksums(array->checksums, down, array->across, array->band_checksums));
    ok = ok ? staged_check(builder->staged, error) : fail_to_build(builder, error);
    hdf5_unlock();
    return ok;
}

static bool write_window(struct store_builder *builder, struct array_writer *array,
                         struct pool *pool, struct error *error)
{
    struct band *band = &array->band;
    uint64_t first_row = array->chunks_written / array->across * band->shape.rows;
    uint64_t first_column = array->chunks_written % array->across * band->shape.columns;
    uint64_t columns = min_u64(band->row_bytes / band->value_size, array->columns - first_column);
    /* A long row's last window is narrower, and the one before has left values behind it. */
    uint64_t padding = round_up(columns, band->shape.columns) - columns;
    if (first_column && padding)
        memset(band_place(band, 0, columns), 0, padding * band->value_size);
    bool ok = band_seal(
        band, min_u64(band->shape.rows, builder->layout.expected_traces - first_row), pool, error);
    for (size_t i = 0; ok && i < divide_up(columns, band->shape.columns); i++)
        ok = write_chunk(builder, array, band, i, error);
    return ok;
}

/* The dataset is made at the first negative zero, and catches up with empty chunks. */
static bool start_signs(struct store_builder *builder, struct pool *pool, struct error *error)
{
    struct array_writer *signs = &builder->signs;
    struct chunk_shape chunk = signs->band.shape;
    hdf5_lock();
    bool ok = (schema_create_negative_zeros(builder->file, signs->columns, chunk) ||
               fail_to_build(builder, error)) &&
              open_dataset(builder, signs, NEGATIVE_ZEROS_DATASET, error);
    hdf5_unlock();
    struct band empty = {0};
    ok = ok && band_init(&empty, VALUE_U8, chunk.columns, chunk, COMPRESSION_DEFLATE, error) &&
         band_seal(&empty, chunk.rows, pool, error);
    while (ok && signs->chunks_written < builder->values.chunks_written)
        ok = write_chunk(builder, signs, &empty, 0, error);
    band_free(&empty);
    return ok;
}

static bool write_signs(struct store_builder *builder, struct pool *pool, struct error *error)
{
    struct array_writer *signs = &builder->signs;
    if ((!signs->dataset && !start_signs(builder, pool, error)) ||
        !write_window(builder, signs, pool, error))
        return false;
    memset(signs->band.chunks.data, 0, signs->band.chunks.size);
    return true;
}

static bool flush_index(struct store_builder *builder, struct error *error)
{
    builder->unflushed_chunks = 0;
    hdf5_lock();
    bool ok = H5Fflush(builder->file, H5F_SCOPE_LOCAL) >= 0 || fail_to_build(builder, error);
    hdf5_unlock();
    return ok && staged_prepare(builder->staged, error) && staged_apply(builder->staged, error);
}

bool store_builder_flush(struct store_builder *builder, struct pool *pool, struct error *error)
{
    return (!builder->has_negative_zeros || write_signs(builder, pool, error)) &&
           write_window(builder, &builder->values, pool, error) &&
           (builder->unflushed_chunks < CHUNKS_BETWEEN_FLUSHES || flush_index(builder, error)) &&
           start_writeback(builder->staged->descriptor, builder->staged->path, error);
}

bool store_builder_finish(struct store_builder *builder, const struct store_layout *layout,
                          const json_t *provenance, struct error *error)
{
    close_arrays(builder);
    struct staged_file *staged = builder->staged;
    struct commit commit = {.traces = layout->expected_traces};
    if (!schema_write_commit(builder->file, staged->path, commit, error) ||
        !schema_write_provenance(builder->file, staged->path, provenance, error))
        return false;
    bool ok = schema_write_scale(builder->file, layout);
    ok &= H5Fclose(builder->file) >= 0;
    builder->file = H5I_INVALID_HID;
    return (ok || fail_to_build(builder, error)) && staged_prepare(staged, error) &&
           staged_apply(staged, error);
}
