#include "traces/hdf5/dataset.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "traces/float16.h"
#include "traces/formats/raw.h"
#include "traces/hdf5/chunks.h"
#include "traces/hdf5/external.h"
#include "traces/hdf5/number_type.h"

/* The library's default chunk cache and conversion buffer. */
#define LIBRARY_BUFFER_BYTES (2 * MIB)
#define ELEMENTS_PIECE_BYTES (256 * KIB)
#define CHUNKS_IN_A_READ 64
#define MAX_RECORD_BYTES (64 * MIB)

enum route {
    ROUTE_LIBRARY,
    ROUTE_RAW,
    ROUTE_CHUNKS,
};

struct dataset {
    struct array array;
    struct dataset_ids ids;
    hid_t datatype; /* what the library is asked for */
    struct element element;
    size_t record_bytes; /* if it has records or arrays as its elements, which the library reads */
    char *link;          /* holds the name among the ids */
    enum route route;
    struct raw_layout raw;
    struct chunks chunks;
};

static bool read_by_library(const struct dataset *dataset, struct range rows, struct range columns,
                            void *out, struct error *error)
{
    hsize_t start[] = {rows.begin, columns.begin};
    hsize_t count[] = {range_length(rows), range_length(columns)};
    hdf5_lock();
    hid_t from = H5Dget_space(dataset->ids.dataset);
    hid_t to = H5Screate_simple(dataset->array.one_dimensional || dataset->record_bytes ? 1 : 2,
                                count, NULL);
    bool ok = (H5Sselect_hyperslab(from, H5S_SELECT_SET, start, NULL, count, NULL) >= 0 &&
               H5Dread(dataset->ids.dataset, dataset->datatype, to, from, H5P_DEFAULT, out) >= 0) ||
              fail_hdf5(error, ERROR_INPUT,
                        "%s: cannot read rows %" PRIu64 ":%" PRIu64 ", so the file may be damaged",
                        dataset->array.name, rows.begin, rows.end);
    H5Sclose(to);
    H5Sclose(from);
    hdf5_unlock();
    return ok;
}

/* The library holds several KiB for each chunk that a read touches, however small. */
static bool read_in_bands(const struct dataset *dataset, struct range rows, struct range columns,
                          char *out, struct error *error)
{
    const struct array *array = &dataset->array;
    uint64_t across = range_piece_count(columns, array->block_columns);
    uint64_t step = array->block_rows * divide_up(CHUNKS_IN_A_READ, across);
    size_t row_bytes = range_length(columns) * value_size(array->type);
    for (uint64_t i = 0; i < range_piece_count(rows, step); i++) {
        struct range band = range_piece(rows, step, i);
        if (!read_by_library(dataset, band, columns, out + (band.begin - rows.begin) * row_bytes,
                             error))
            return false;
    }
    return true;
}

/* The library gives an element only whole. */
static bool read_elements(const struct dataset *dataset, struct range rows, struct range columns,
                          char *out, struct read_scratch *scratch, struct error *error)
{
    size_t size = value_size(dataset->array.type);
    size_t row_bytes = dataset->array.columns * size;
    uint64_t step = divide_up(ELEMENTS_PIECE_BYTES, row_bytes);
    if (!buffer_reserve(&scratch->decoded, step * row_bytes, error))
        return false;
    for (uint64_t i = 0; i < range_piece_count(rows, step); i++) {
        struct range piece = range_piece(rows, step, i);
        const char *values = scratch->decoded.data;
        if (!read_by_library(dataset, piece, columns, scratch->decoded.data, error))
            return false;
        for (uint64_t row = 0; row < range_length(piece); row++)
            out = mempcpy(out, values + row * row_bytes + columns.begin * size,
                          range_length(columns) * size);
    }
    return true;
}

static bool fail_unwritten(const struct array *array, struct error *error)
{
    return fail_input(error,
                      "%s: rows %" PRIu64 ":%" PRIu64
                      " were reserved but never written; leave them out with input.traces",
                      array->name, array->rows - array->unwritten_rows, array->rows);
}

static bool dataset_read(struct array *array, struct range rows, struct range columns, void *out,
                         struct read_scratch *scratch, struct error *error)
{
    const struct dataset *dataset = (struct dataset *)array;
    if (range_is_empty(rows) || range_is_empty(columns))
        return true;
    if (rows.end > array->rows - array->unwritten_rows)
        return fail_unwritten(array, error);

    bool ok = false;
    if (dataset->route == ROUTE_CHUNKS)
        ok =
            chunks_read(&dataset->chunks, &dataset->ids, array, rows, columns, out, scratch, error);
    else if (dataset->route == ROUTE_RAW)
        ok = raw_read(&dataset->raw, array, rows, columns, out, scratch, error);
    else if (dataset->record_bytes)
        ok = read_elements(dataset, rows, columns, out, scratch, error);
    else if (dataset->chunks.map.count)
        ok = read_in_bands(dataset, rows, columns, out, error);
    else
        ok = read_by_library(dataset, rows, columns, out, error);
    if (ok && dataset->element.number.swapped && !dataset->element.number.padded)
        swap_byte_order(out, array->type, range_length(rows) * range_length(columns));
    return ok;
}

static void dataset_close(struct array *array)
{
    struct dataset *dataset = (struct dataset *)array;
    hdf5_prepare();
    H5Tclose(dataset->datatype);
    H5Oclose(dataset->ids.dataset);
    H5Idec_ref(dataset->ids.file);
    chunk_map_free(&dataset->chunks.map);
    free(dataset->chunks.checksums);
    free(dataset->chunks.passed);
    free(dataset->link);
    free(array->name);
    free(dataset);
}

/* A file open for writing may have data that is only in the library's caches. The handle is a
 * descriptor with the default driver and with the store's, which are the two that files get. */
static int readable_descriptor(hid_t file)
{
    unsigned intent = 0;
    void *handle = NULL;
    bool plain = H5Fget_intent(file, &intent) >= 0 && !(intent & H5F_ACC_RDWR) &&
                 H5Fget_vfd_handle(file, H5P_DEFAULT, &handle) >= 0 && handle;
    return plain ? *(int *)handle : -1;
}

/* Rather than behind a link to another file. */
static bool is_in(hid_t file, hid_t object)
{
    char ours[PATH_MAX] = "";
    char theirs[PATH_MAX] = "";
    H5Fget_name(file, ours, sizeof ours);
    H5Fget_name(object, theirs, sizeof theirs);
    return strcmp(ours, theirs) == 0;
}

/* As the values lie in the file, unless they have padding to lose. To close. */
static hid_t type_to_read(hid_t stored, const struct element *element)
{
    if (!element->number.padded)
        return H5Tcopy(stored);
    hid_t number = number_type_in_memory(element->number.type);
    hsize_t shape[H5S_MAX_RANK];
    return element->is_array
               ? H5Tarray_create2(number, (unsigned)H5Tget_array_dims2(stored, shape), shape)
               : H5Tcopy(number);
}

/* Asked for records of one member, the library picks that member out by its name. */
static hid_t record_of(const char *member, hid_t datatype)
{
    hid_t record = H5Tcreate(H5T_COMPOUND, H5Tget_size(datatype));
    H5Tinsert(record, member, 0, datatype);
    H5Tclose(datatype);
    return record;
}

static bool learn_type(struct dataset *dataset, const char *member, struct error *error)
{
    hid_t whole = H5Dget_type(dataset->ids.dataset);
    int index = member ? H5Tget_member_index(whole, member) : 0;
    hid_t stored = member ? H5Tget_member_type(whole, (unsigned)index) : H5Tcopy(whole);
    const char *other = element_of(stored, &dataset->element);
    dataset->array.type = dataset->element.number.type;
    dataset->record_bytes = member || dataset->element.is_array ? H5Tget_size(whole) : 0;
    if (dataset->record_bytes > MAX_RECORD_BYTES || H5Tget_size(stored) > H5Tget_size(whole))
        other = "records of more than 64 MiB";
    if (!other)
        dataset->datatype = type_to_read(stored, &dataset->element);
    if (!other && member)
        dataset->datatype = record_of(member, dataset->datatype);
    H5Tclose(stored);
    H5Tclose(whole);
    if (index < 0)
        return fail_input(error, "%s: there is no dataset or member of that name",
                          dataset->array.name);
    return !other ||
           fail_input(error, "%s: it holds %s; " VALUE_TYPE_REMEDY, dataset->array.name, other);
}

static bool learn_shape(struct dataset *dataset, uint64_t rows, struct error *error)
{
    struct array *array = &dataset->array;
    uint64_t shape[H5S_MAX_RANK + 1] = {0};
    size_t dimensions = (size_t)hdf5_shape(dataset->ids.dataset, shape);
    if (dataset->record_bytes && dimensions != 1)
        return fail_input(error, "%s: its records have %zu dimensions; save one for each trace",
                          array->name, dimensions);
    if (dataset->element.is_array)
        shape[dimensions++] = dataset->element.count;
    if (!array_set_shape(array, dimensions, shape, error))
        return false;
    if (rows != RANGE_OPEN && rows > shape[0])
        return fail_input(error,
                          "%s: it has %" PRIu64 " rows where %" PRIu64
                          " were stored, so the file is damaged; restore it from a copy",
                          array->name, shape[0], rows);
    array->rows = min_u64(rows, shape[0]);
    array->scratch_bytes =
        LIBRARY_BUFFER_BYTES +
        (dataset->record_bytes ? ELEMENTS_PIECE_BYTES + 2 * dataset->record_bytes : 0);
    return true;
}

static double fill_value_of(hid_t creation)
{
    H5D_fill_time_t time = H5D_FILL_TIME_NEVER;
    double fill = 0;
    bool is_used = H5Pget_fill_time(creation, &time) >= 0 && time != H5D_FILL_TIME_NEVER &&
                   H5Pget_fill_value(creation, H5T_NATIVE_DOUBLE, &fill) >= 0;
    return is_used ? fill : 0;
}

static bool prepare_contiguous(struct dataset *dataset, struct error *error)
{
    if (H5Dget_storage_size(dataset->ids.dataset) == 0) {
        dataset->array.unwritten_rows = dataset->array.rows;
        return true;
    }
    /* Unlike the addresses that the library gives for chunks, this counts the user block. */
    dataset->raw = (struct raw_layout){.descriptor = dataset->ids.descriptor,
                                       .offset = H5Dget_offset(dataset->ids.dataset)};
    if (dataset->ids.descriptor < 0 || dataset->element.number.padded || dataset->record_bytes)
        return true;
    dataset->route = ROUTE_RAW;
    return raw_prepare(&dataset->raw, &dataset->array, error);
}

static bool fail_damaged_layout(const struct array *array, struct error *error)
{
    return fail_input(error, "%s: its layout is damaged; restore the file from a copy",
                      array->name);
}

/* Only to find missing chunks and filters, for which a record counts as a row of bytes. */
static bool prepare_record_chunks(struct dataset *dataset, hid_t creation, struct error *error)
{
    struct array *array = &dataset->array;
    hsize_t height = 0;
    if (H5Pget_chunk(creation, 1, &height) != 1 || !height)
        return fail_damaged_layout(array, error);
    struct array bytes = {.name = array->name,
                          .type = VALUE_U8,
                          .rows = array->rows,
                          .columns = dataset->record_bytes,
                          .block_rows = height,
                          .block_columns = dataset->record_bytes};
    struct dataset_ids ids = dataset->ids;
    ids.descriptor = -1;
    if (!filters_learn(&dataset->chunks.filters, creation, &bytes, error) ||
        !chunk_map_build(&dataset->chunks.map, &ids, &bytes, error))
        return false;
    array->block_rows = height;
    array->unwritten_rows = bytes.unwritten_rows;
    array->scratch_bytes += 2 * dataset->chunks.map.chunk_bytes;
    return true;
}

static bool prepare_chunks(struct dataset *dataset, hid_t creation, const uint32_t *checksums,
                           struct error *error)
{
    struct array *array = &dataset->array;
    struct chunks *chunks = &dataset->chunks;
    hsize_t shape[] = {0, 1};
    if (H5Pget_chunk(creation, 2, shape) != (array->one_dimensional ? 1 : 2) || !shape[0] ||
        !shape[1])
        return fail_damaged_layout(array, error);
    array->block_rows = shape[0];
    array->block_columns = shape[1];
    if (!filters_learn(&chunks->filters, creation, array, error) ||
        !chunk_map_build(&chunks->map, &dataset->ids, array, error))
        return false;

    uint64_t count = chunks->map.count;
    array->index_bytes = count * (sizeof(struct chunk_place) + (checksums ? sizeof *checksums : 0));
    if (chunks->filters.need_library || dataset->element.number.padded) {
        array->scratch_bytes += 2 * chunks->map.chunk_bytes;
        return !checksums || fail_damaged_layout(array, error);
    }
    if (checksums) {
        chunks->checksums = allocate(count, sizeof *checksums, error);
        chunks->passed = allocate(count, sizeof *chunks->passed, error);
        if (!chunks->checksums || !chunks->passed)
            return false;
        memcpy(chunks->checksums, checksums, count * sizeof *checksums);
    }
    dataset->route = ROUTE_CHUNKS;
    array->scratch_bytes = chunks_scratch_bytes(chunks);
    return true;
}

static bool prepare(struct dataset *dataset, hid_t creation, const struct dataset_options *options,
                    struct error *error)
{
    struct array *array = &dataset->array;
    /* Before the shape: asking a virtual dataset for that opens its sources. */
    if (!check_external(dataset->ids.dataset, creation, options->allow_external, array->name,
                        error) ||
        !learn_type(dataset, options->member, error) || !learn_shape(dataset, options->rows, error))
        return false;
    array->fill = dataset->record_bytes ? 0 : fill_value_of(creation);
    if (is_external(creation))
        return true;
    H5D_layout_t layout = H5Pget_layout(creation);
    if (layout == H5D_CHUNKED && dataset->record_bytes && !options->chunk_checksums)
        return prepare_record_chunks(dataset, creation, error);
    if (layout == H5D_CHUNKED)
        return prepare_chunks(dataset, creation, options->chunk_checksums, error) &&
               (options->rows == RANGE_OPEN || !array->unwritten_rows ||
                fail_unwritten(array, error));
    if (options->chunk_checksums)
        return fail_damaged_layout(array, error);
    if (layout == H5D_CONTIGUOUS)
        return prepare_contiguous(dataset, error);
    uint64_t values = H5Dget_storage_size(dataset->ids.dataset) / value_size(array->type);
    return array->rows <= values / array->block_columns || !array->columns ||
           fail_damaged_layout(array, error);
}

struct array *dataset_open(hid_t file, const char *path, const char *name,
                           const struct dataset_options *options, struct error *error)
{
    static const struct array_ops ops = {.read = dataset_read, .close = dataset_close};
    static const struct dataset_options whole = {.rows = RANGE_OPEN};
    hdf5_prepare();
    struct dataset *dataset = allocate(1, sizeof *dataset, error);
    if (!dataset)
        return NULL;
    struct array *array = &dataset->array;
    array->ops = &ops;
    options = options ? options : &whole;
    dataset->link = text_format(error, "%s%s", name[0] == '/' ? "" : "/", name);
    if (dataset->link)
        array->name =
            text_format(error, "%s:%s%s%s", path, dataset->link, options->member ? "/" : "",
                        options->member ? options->member : "");
    dataset->datatype = H5I_INVALID_HID;
    H5Iinc_ref(file);
    hid_t object = hdf5_reach_object(file, path, name, options->allow_external, error);
    dataset->ids =
        (struct dataset_ids){.file = file,
                             .dataset = object,
                             .descriptor = is_in(file, object) ? readable_descriptor(file) : -1,
                             .name = dataset->link};

    bool ok = array->name && dataset->ids.dataset >= 0 &&
              (H5Iget_type(dataset->ids.dataset) == H5I_DATASET ||
               fail_input(error, "%s: this is a group; name a dataset inside it", array->name));
    if (ok) {
        hid_t creation = H5Dget_create_plist(dataset->ids.dataset);
        ok = creation < 0 ? fail_damaged_layout(array, error)
                          : prepare(dataset, creation, options, error);
        H5Pclose(creation);
    }
    if (ok)
        return dataset->element.number.is_float16 ? widen_float16(array, error) : array;
    dataset_close(array);
    return NULL;
}
