#include "traces/hdf5/dataset.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "traces/formats/raw.h"
#include "traces/hdf5/chunks.h"
#include "traces/hdf5/number_type.h"

/* The library's default chunk cache and conversion buffer. */
#define LIBRARY_BUFFER_BYTES (2 * MIB)

enum route {
    ROUTE_LIBRARY,
    ROUTE_RAW,
    ROUTE_CHUNKS,
};

struct dataset {
    struct array array;
    struct dataset_ids ids;
    hid_t datatype;
    struct number_type number;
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
    hid_t type =
        dataset->number.padded ? number_type_in_memory(dataset->array.type) : dataset->datatype;
    hid_t from = H5Dget_space(dataset->ids.dataset);
    hid_t to = H5Screate_simple(dataset->array.one_dimensional ? 1 : 2, count, NULL);
    bool ok = (H5Sselect_hyperslab(from, H5S_SELECT_SET, start, NULL, count, NULL) >= 0 &&
               H5Dread(dataset->ids.dataset, type, to, from, H5P_DEFAULT, out) >= 0) ||
              fail_hdf5(error, ERROR_INPUT,
                        "%s: cannot read rows %" PRIu64 ":%" PRIu64 ", so the file may be damaged",
                        dataset->array.name, rows.begin, rows.end);
    H5Sclose(to);
    H5Sclose(from);
    hdf5_unlock();
    return ok;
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
    else
        ok = read_by_library(dataset, rows, columns, out, error);
    if (ok && dataset->number.swapped && !dataset->number.padded)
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

static bool learn_type(struct dataset *dataset, struct error *error)
{
    dataset->datatype = H5Dget_type(dataset->ids.dataset);
    const char *other = number_type_of(dataset->datatype, &dataset->number);
    dataset->array.type = dataset->number.type;
    return !other ||
           fail_input(error, "%s: it holds %s; " VALUE_TYPE_REMEDY, dataset->array.name, other);
}

static bool learn_shape(struct dataset *dataset, uint64_t rows, struct error *error)
{
    struct array *array = &dataset->array;
    uint64_t shape[H5S_MAX_RANK] = {0};
    if (!array_set_shape(array, (size_t)hdf5_shape(dataset->ids.dataset, shape), shape, error))
        return false;
    if (rows != RANGE_OPEN && rows > shape[0])
        return fail_input(error,
                          "%s: it has %" PRIu64 " rows where %" PRIu64
                          " were stored, so the file is damaged; restore it from a copy",
                          array->name, shape[0], rows);
    array->rows = min_u64(rows, shape[0]);
    array->scratch_bytes = LIBRARY_BUFFER_BYTES;
    return true;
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
    if (dataset->ids.descriptor < 0 || dataset->number.padded)
        return true;
    dataset->route = ROUTE_RAW;
    return raw_prepare(&dataset->raw, &dataset->array, error);
}

static bool fail_damaged_layout(const struct array *array, struct error *error)
{
    return fail_input(error, "%s: its layout is damaged; restore the file from a copy",
                      array->name);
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
    if (chunks->filters.need_library || dataset->number.padded) {
        array->scratch_bytes += 2 * chunks->map.chunk_bytes;
        return !checksums || fail_damaged_layout(array, error);
    }
    if (checksums) {
        chunks->checksums = allocate(count, sizeof *checksums, error);
        if (!chunks->checksums)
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
    H5D_layout_t layout = H5Pget_layout(creation);
    if (layout == H5D_VIRTUAL || H5Pget_external_count(creation) > 0)
        return fail_input(error,
                          "%s: this %s, and other files are not followed; name the file that "
                          "holds the values, or copy them into an ordinary dataset",
                          array->name,
                          layout == H5D_VIRTUAL ? "is a virtual dataset"
                                                : "dataset has external storage");
    if (!learn_type(dataset, error) || !learn_shape(dataset, options->rows, error))
        return false;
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
    static const struct array_ops ops = {dataset_read, dataset_close};
    static const struct dataset_options whole = {.rows = RANGE_OPEN};
    hdf5_prepare();
    struct dataset *dataset = allocate(1, sizeof *dataset, error);
    if (!dataset)
        return NULL;
    struct array *array = &dataset->array;
    array->ops = &ops;
    array->name = text_format(error, "%s:%s%s", path, name[0] == '/' ? "" : "/", name);
    dataset->datatype = H5I_INVALID_HID;
    H5Iinc_ref(file);
    dataset->ids = (struct dataset_ids){.file = file,
                                        .dataset = hdf5_open_object(file, path, name, error),
                                        .descriptor = readable_descriptor(file)};

    bool ok = array->name && dataset->ids.dataset >= 0 &&
              (H5Iget_type(dataset->ids.dataset) == H5I_DATASET ||
               fail_input(error, "%s: this is a group; name a dataset inside it", array->name));
    if (ok) {
        dataset->ids.name = array->name + strlen(path) + 1;
        hid_t creation = H5Dget_create_plist(dataset->ids.dataset);
        ok = creation < 0 ? fail_damaged_layout(array, error)
                          : prepare(dataset, creation, options ? options : &whole, error);
        H5Pclose(creation);
    }
    if (ok)
        return array;
    dataset_close(array);
    return NULL;
}
