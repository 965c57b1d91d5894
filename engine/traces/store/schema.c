#include "traces/store/schema.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "traces/hdf5/number_type.h"
#include "traces/store/journal.h"

#define FORMAT_ATTRIBUTE "tracemill_format"
#define PROVENANCE_ATTRIBUTE "provenance"
#define FLOAT_BITS_ATTRIBUTE "float_bits"
#define COMMIT_DATASET OWN_GROUP "/commit"
#define CHECKSUMS_PER_CHUNK 256
#define MAX_CHUNKS ((uint64_t)1 << 28) /* 64 TiB of traces */
#define MAX_PROVENANCE_BYTES (256 * MIB)

static hid_t open_quietly(hid_t file, const char *name)
{
    struct error ignored;
    return hdf5_open_object(file, "", name, &ignored);
}

/* Negative unless it exists and holds one value. */
static hid_t open_attribute(hid_t file, const char *object_name, const char *name)
{
    hid_t object = open_quietly(file, object_name);
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    hid_t space = H5Aget_space(attribute);
    if (H5Sget_simple_extent_npoints(space) != 1) {
        H5Aclose(attribute);
        attribute = H5I_INVALID_HID;
    }
    H5Sclose(space);
    H5Oclose(object);
    return attribute;
}

static bool read_attribute(hid_t file, const char *object, const char *name, hid_t type,
                           void *value)
{
    hid_t attribute = open_attribute(file, object, name);
    bool ok = H5Aread(attribute, type, value) >= 0;
    H5Aclose(attribute);
    return ok;
}

static bool write_attribute(hid_t file, const char *object_name, const char *name, hid_t type,
                            const void *value)
{
    hid_t object = open_quietly(file, object_name);
    hid_t space = H5Screate(H5S_SCALAR);
    hid_t attribute = H5Aexists(object, name) > 0
                          ? H5Aopen(object, name, H5P_DEFAULT)
                          : H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    bool ok = H5Awrite(attribute, type, value) >= 0;
    H5Aclose(attribute);
    H5Sclose(space);
    H5Oclose(object);
    return ok;
}

static bool create_group(hid_t file, const char *name)
{
    return H5Gclose(H5Gcreate2(file, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)) >= 0;
}

static bool create_empty_dataset(hid_t file, const char *name, hid_t type, int rank,
                                 uint64_t columns, struct chunk_shape chunk,
                                 enum compression compression)
{
    hid_t space =
        H5Screate_simple(rank, (hsize_t[]){0, columns}, (hsize_t[]){H5S_UNLIMITED, columns});
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    bool ok =
        H5Pset_chunk(creation, rank, (hsize_t[]){chunk.rows, chunk.columns}) >= 0 &&
        H5Pset_obj_track_times(creation, false) >= 0 &&
        (compression != COMPRESSION_SHUFFLE_DEFLATE || H5Pset_shuffle(creation) >= 0) &&
        (compression == COMPRESSION_NONE || H5Pset_deflate(creation, DEFLATE_LEVEL) >= 0) &&
        H5Dclose(H5Dcreate2(file, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT)) >= 0;
    H5Pclose(creation);
    H5Sclose(space);
    return ok;
}

/* With its checksums. A field of one value per trace has one dimension. */
static bool create_array(hid_t file, const char *prefix, const struct store_field *array,
                         struct chunk_shape chunk, enum compression compression)
{
    struct error ignored;
    char *checksums = text_format(&ignored, CHECKSUMS_GROUP "%s%s", prefix, array->name);
    uint64_t across = divide_up(array->width, chunk.columns);
    uint64_t part = min_u64(across, CHECKSUMS_PER_CHUNK);
    bool ok = checksums &&
              create_empty_dataset(
                  file, checksums + strlen(CHECKSUMS_GROUP), number_type_in_memory(array->type),
                  *prefix && array->width == 1 ? 1 : 2, array->width, chunk, compression) &&
              create_empty_dataset(file, checksums, H5T_NATIVE_UINT32, 2, across,
                                   (struct chunk_shape){CHECKSUMS_PER_CHUNK / part, part},
                                   COMPRESSION_NONE);
    free(checksums);
    return ok;
}

bool schema_create_negative_zeros(hid_t file, uint64_t columns, struct chunk_shape chunk)
{
    struct store_field bits = {NEGATIVE_ZEROS_DATASET, VALUE_U8, columns};
    return create_group(file, CHECKSUMS_GROUP OWN_GROUP) &&
           create_array(file, "", &bits, chunk, COMPRESSION_DEFLATE);
}

bool schema_write_scale(hid_t file, const struct store_layout *layout)
{
    int bits = 8 * (int)value_size(layout->float_type);
    return write_attribute(file, TRACES_DATASET, "scale", H5T_NATIVE_DOUBLE, &layout->scale) &&
           write_attribute(file, TRACES_DATASET, "offset", H5T_NATIVE_DOUBLE, &layout->offset) &&
           (!value_is_float(layout->float_type) ||
            write_attribute(file, TRACES_DATASET, FLOAT_BITS_ATTRIBUTE, H5T_NATIVE_INT, &bits));
}

static bool create_commit(hid_t file)
{
    struct stamp stamp = stamp_create();
    hid_t space = H5Screate_simple(1, (hsize_t[]){sizeof stamp}, NULL);
    hid_t dataset = H5Dcreate2(file, COMMIT_DATASET, H5T_NATIVE_UINT8, space, H5P_DEFAULT,
                               H5P_DEFAULT, H5P_DEFAULT);
    bool ok = H5Dwrite(dataset, H5T_NATIVE_UINT8, H5S_ALL, H5S_ALL, H5P_DEFAULT, &stamp) >= 0;
    H5Dclose(dataset);
    H5Sclose(space);
    return ok;
}

bool schema_create(hid_t file, const char *path, const struct store_layout *layout,
                   struct error *error)
{
    struct chunk_shape chunk = choose_chunk_shape(layout);
    struct store_field traces = {TRACES_DATASET, layout->type, layout->samples};
    int format = STORE_FORMAT;
    bool ok = write_attribute(file, "/", FORMAT_ATTRIBUTE, H5T_NATIVE_INT, &format) &&
              create_group(file, FIELDS_GROUP) && create_group(file, OWN_GROUP) &&
              create_group(file, CHECKSUMS_GROUP) &&
              create_group(file, CHECKSUMS_GROUP FIELDS_GROUP) && create_commit(file) &&
              create_array(file, "", &traces, chunk, layout->compression) &&
              schema_write_scale(file, layout);
    for (size_t i = 0; ok && i < layout->field_count; i++) {
        chunk.columns = layout->fields[i].width;
        ok = create_array(file, FIELDS_GROUP "/", &layout->fields[i], chunk, layout->compression);
    }
    json_t *provenance = json_pack("{s:[]}", "captures");
    ok = (ok || fail_run(error, "%s: HDF5 cannot lay out the store", path)) &&
         schema_write_commit(file, path, (struct commit){0}, error) &&
         schema_write_provenance(file, path, provenance, error);
    json_decref(provenance);
    return ok;
}

/* Other programs may follow the layout and its format number, yet keep no checksums. */
bool schema_is_store(hid_t file)
{
    int64_t format = 0;
    return H5Lexists(file, COMMIT_DATASET, H5P_DEFAULT) > 0 ||
           (read_attribute(file, "/", FORMAT_ATTRIBUTE, H5T_NATIVE_INT64, &format) &&
            (format > STORE_FORMAT || H5Lexists(file, OWN_GROUP, H5P_DEFAULT) != 0));
}

static bool fail_to_read(const char *path, const char *what, struct error *error)
{
    return fail_input(
        error, "%s: %s is missing or damaged; restore the file from a copy, or " PLAIN_HDF5_REMEDY,
        path, what);
}

bool schema_check_format(hid_t file, const char *path, struct error *error)
{
    int64_t format = 0;
    if (!read_attribute(file, "/", FORMAT_ATTRIBUTE, H5T_NATIVE_INT64, &format) || format < 1)
        return fail_to_read(path, "the attribute " FORMAT_ATTRIBUTE, error);
    return format == STORE_FORMAT || fail_input(error,
                                                "%s: its " FORMAT_ATTRIBUTE " is %" PRId64
                                                ", but tracemill " TRACEMILL_VERSION
                                                " reads only format %d; use a newer tracemill",
                                                path, format, STORE_FORMAT);
}

bool schema_read_scale(hid_t file, struct trace_set *set, struct error *error)
{
    int bits = 0;
    bool were_floats = H5Aexists_by_name(file, TRACES_DATASET, FLOAT_BITS_ATTRIBUTE, H5P_DEFAULT);
    return (read_attribute(file, TRACES_DATASET, "scale", H5T_NATIVE_DOUBLE, &set->scale) &&
            read_attribute(file, TRACES_DATASET, "offset", H5T_NATIVE_DOUBLE, &set->offset) &&
            isfinite(set->scale) && set->scale != 0 && isfinite(set->offset) &&
            (!were_floats ||
             (read_attribute(file, TRACES_DATASET, FLOAT_BITS_ATTRIBUTE, H5T_NATIVE_INT, &bits) &&
              value_type_find('f', (size_t)bits / 8, &set->float_type)))) ||
           fail_to_read(set->path, "the float type, scale or offset of " TRACES_DATASET, error);
}

bool schema_read_commit(hid_t file, const char *path, struct commit *commit, struct error *error)
{
    hid_t dataset = open_quietly(file, COMMIT_DATASET);
    commit->stamp_address = H5Dget_offset(dataset);
    bool ok = commit->stamp_address != HADDR_UNDEF &&
              H5Dget_storage_size(dataset) == sizeof(struct stamp) &&
              read_attribute(file, COMMIT_DATASET, "traces", H5T_NATIVE_UINT64, &commit->traces) &&
              read_attribute(file, COMMIT_DATASET, "open", H5T_NATIVE_UINT64, &commit->open);
    H5Oclose(dataset);
    return ok || fail_to_read(path, COMMIT_DATASET, error);
}

bool schema_write_commit(hid_t file, const char *path, struct commit commit, struct error *error)
{
    return (write_attribute(file, COMMIT_DATASET, "traces", H5T_NATIVE_UINT64, &commit.traces) &&
            write_attribute(file, COMMIT_DATASET, "open", H5T_NATIVE_UINT64, &commit.open)) ||
           fail_run(error, "%s: HDF5 cannot update " COMMIT_DATASET, path);
}

json_t *schema_read_provenance(hid_t file, const char *path, struct error *error)
{
    hid_t attribute = open_attribute(file, OWN_GROUP, PROVENANCE_ATTRIBUTE);
    hid_t type = H5Aget_type(attribute);
    size_t size = H5Tget_size(type);
    bool is_text = H5Tget_class(type) == H5T_STRING && H5Tis_variable_str(type) == 0;
    char *text = is_text && size <= MAX_PROVENANCE_BYTES ? allocate(size + 1, 1, error) : NULL;
    json_t *provenance =
        text && H5Aread(attribute, type, text) >= 0 ? json_loads(text, 0, NULL) : NULL;
    free(text);
    H5Tclose(type);
    H5Aclose(attribute);
    if (json_is_array(json_object_get(provenance, "captures")))
        return provenance;
    json_decref(provenance);
    fail_to_read(path, "its provenance", error);
    return NULL;
}

/* A string of fixed length lies inside its attribute, where HDF5's own checksums cover it. */
bool schema_write_provenance(hid_t file, const char *path, const json_t *provenance,
                             struct error *error)
{
    char *text = json_dumps(provenance, JSON_ENSURE_ASCII);
    hid_t type = H5Tcopy(H5T_C_S1);
    size_t size = text ? strlen(text) + PROVENANCE_ROOM : 0;
    char *padded = text ? allocate(size, 1, error) : NULL;
    bool ok = padded && snprintf(padded, size, "%s", text) > 0 && H5Tset_size(type, size) >= 0 &&
              (H5Aexists_by_name(file, OWN_GROUP, PROVENANCE_ATTRIBUTE, H5P_DEFAULT) == 0 ||
               H5Adelete_by_name(file, OWN_GROUP, PROVENANCE_ATTRIBUTE, H5P_DEFAULT) >= 0) &&
              write_attribute(file, OWN_GROUP, PROVENANCE_ATTRIBUTE, type, padded);
    H5Tclose(type);
    free(padded);
    free(text);
    return ok || fail_run(error, "%s: HDF5 cannot store the provenance", path);
}

bool schema_update_provenance(hid_t file, const char *path, const json_t *provenance,
                              struct error *error)
{
    hid_t attribute = open_attribute(file, OWN_GROUP, PROVENANCE_ATTRIBUTE);
    hid_t type = H5Aget_type(attribute);
    size_t size = H5Tget_size(type);
    char *text = allocate(size, 1, error);
    size_t length = text ? json_dumpb(provenance, text, size, JSON_ENSURE_ASCII) : 0;
    bool ok = length > 0 && length < size && H5Awrite(attribute, type, text) >= 0;
    free(text);
    H5Tclose(type);
    H5Aclose(attribute);
    return ok || fail_run(error, "%s: HDF5 cannot update the provenance", path);
}

static bool has_filter(hid_t creation, unsigned index, H5Z_filter_t id)
{
    return H5Pget_filter2(creation, index, NULL, NULL, NULL, 0, NULL, NULL) == id;
}

static bool learn_form(hid_t dataset, struct dataset_form *form)
{
    *form = (struct dataset_form){.shape = {0, 1}, .chunk = {0, 1}};
    hid_t creation = H5Dget_create_plist(dataset);
    int rank = H5Pget_chunk(creation, 2, form->chunk);
    hid_t space = rank == 1 || rank == 2 ? H5Dget_space(dataset) : H5I_INVALID_HID;
    hsize_t largest[2] = {0};
    bool ok = H5Sget_simple_extent_ndims(space) == rank &&
              H5Sget_simple_extent_dims(space, form->shape, largest) > 0 && form->chunk[0] &&
              form->chunk[1];

    int filters = H5Pget_nfilters(creation);
    if (filters == 1 && has_filter(creation, 0, H5Z_FILTER_DEFLATE))
        form->compression = COMPRESSION_DEFLATE;
    if (filters == 2 && has_filter(creation, 0, H5Z_FILTER_SHUFFLE) &&
        has_filter(creation, 1, H5Z_FILTER_DEFLATE))
        form->compression = COMPRESSION_SHUFFLE_DEFLATE;
    form->can_append = largest[0] == H5S_UNLIMITED && (filters == 0 || form->compression);
    H5Sclose(space);
    H5Pclose(creation);
    return ok;
}

bool schema_read_form(hid_t file, const char *path, const char *dataset, struct dataset_form *form,
                      struct error *error)
{
    hid_t object = open_quietly(file, dataset);
    bool ok = learn_form(object, form);
    H5Oclose(object);
    return ok || fail_to_read(path, dataset, error);
}

/* True also where damage hides the answer, so that opening them reports it. */
bool schema_has_checksums(hid_t file, const char *dataset)
{
    hid_t group = open_quietly(file, CHECKSUMS_GROUP);
    htri_t exists = H5Lexists(group, dataset + 1, H5P_DEFAULT);
    H5Oclose(group);
    return exists != 0;
}

hid_t schema_open_checksums(hid_t file, const char *dataset)
{
    hid_t group = open_quietly(file, CHECKSUMS_GROUP);
    hid_t checksums = open_quietly(group, dataset + 1);
    H5Oclose(group);
    return checksums;
}

/* Reads into `in`, or else writes `out`. */
static bool transfer_checksums(hid_t checksums, struct range bands, uint64_t across, uint32_t *in,
                               const uint32_t *out)
{
    hsize_t count[] = {range_length(bands), across};
    hid_t stored = H5Dget_space(checksums);
    hid_t held = H5Screate_simple(2, count, NULL);
    hid_t type = H5T_NATIVE_UINT32;
    bool ok = H5Sselect_hyperslab(stored, H5S_SELECT_SET, (hsize_t[]){bands.begin, 0}, NULL, count,
                                  NULL) >= 0 &&
              (in ? H5Dread(checksums, type, held, stored, H5P_DEFAULT, in)
                  : H5Dwrite(checksums, type, held, stored, H5P_DEFAULT, out)) >= 0;
    H5Sclose(held);
    H5Sclose(stored);
    return ok;
}

uint32_t *schema_read_checksums(hid_t file, const char *path, const char *dataset,
                                const struct dataset_form *form, uint64_t bands,
                                struct error *error)
{
    hid_t checksums = schema_open_checksums(file, dataset);
    uint64_t across = divide_up(form->shape[1], form->chunk[1]);
    struct dataset_form own;
    bool ok = learn_form(checksums, &own) && own.shape[0] >= bands && own.shape[1] == across &&
              across > 0 && bands <= MAX_CHUNKS / across;
    uint32_t *values = ok ? allocate(bands * across, sizeof *values, error) : NULL;
    if (values && bands)
        ok = transfer_checksums(checksums, (struct range){0, bands}, across, values, NULL);
    H5Oclose(checksums);
    if (ok)
        return values;
    free(values);
    error_set(error, ERROR_INPUT, NULL,
              "%s: %s does not fit its checksums, so it is damaged or another program has "
              "rewritten it; restore the file from a copy, or " PLAIN_HDF5_REMEDY,
              path, dataset);
    return NULL;
}

bool schema_write_checksums(hid_t checksums, uint64_t band, uint64_t count, const uint32_t *values)
{
    return H5Dset_extent(checksums, (hsize_t[]){band + 1, count}) >= 0 &&
           transfer_checksums(checksums, (struct range){band, band + 1}, count, NULL, values);
}
