/* HDF5 files from other tools, among them eShard's .ets, ASCAD, lascar and MATLAB 7.3. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "traces/formats/bundle.h"
#include "traces/formats/hdf5/trace_group.h"
#include "traces/formats/usual_names.h"
#include "traces/hdf5/contents.h"
#include "traces/hdf5/number_type.h"
#include "traces/transposed.h"

struct hdf5_bundle {
    struct bundle bundle;
    hid_t file;
};

/* The signature is at the start, or behind a user block of 512, 1024, 2048... bytes. */
static bool recognise(const struct file_start *file)
{
    static const char signature[] = "\x89HDF\r\n\x1a\n";
    for (uint64_t offset = 0; offset < file->size; offset = max_u64(512, 2 * offset)) {
        char bytes[sizeof signature - 1];
        if (pread(file->descriptor, bytes, sizeof bytes, (off_t)offset) == sizeof bytes &&
            memcmp(bytes, signature, sizeof bytes) == 0)
            return true;
    }
    return false;
}

/* With the library's lock where the file system has locks: only our own writer makes a file safe
 * to read while it is being written. */
static hid_t open_file(const char *path, struct error *error)
{
    hdf5_prepare();
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_sec2(access); /* whatever $HDF5_DRIVER says */
    H5Pset_file_locking(access, true, true);
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, access);
    if (file < 0) {
        error_set_hdf5(error, ERROR_INPUT, "%s: cannot open this HDF5 file", path);
        text_append(error->message, sizeof error->message,
                    "; close any program that is writing it, or copy it again if it is damaged");
    }
    H5Pclose(access);
    H5G_info_t root;
    if (file < 0 || H5Gget_info_by_name(file, "/", &root, H5P_DEFAULT) >= 0)
        return file;
    error_set(error, ERROR_INPUT, NULL,
              "%s: its root group cannot be read, so the file is damaged; restore it from a copy",
              path);
    H5Fclose(file);
    return H5I_INVALID_HID;
}

static bool list(struct bundle *bundle, const char *group, bool deep, struct catalogue *catalogue,
                 struct error *error)
{
    return hdf5_list(((struct hdf5_bundle *)bundle)->file, group, deep,
                     bundle->location->allow_external, catalogue, error);
}

/* Negative if there is none. */
static hid_t peek(const struct hdf5_bundle *hdf5, const char *name)
{
    struct error ignored;
    return hdf5_reach_object(hdf5->file, "", name, hdf5->bundle.location->allow_external, &ignored);
}

static H5I_type_t kind_of(const struct hdf5_bundle *hdf5, const char *name)
{
    hid_t object = peek(hdf5, name);
    H5I_type_t kind = H5Iget_type(object);
    H5Oclose(object);
    return kind;
}

static enum matlab_content matlab_content_at(const struct hdf5_bundle *hdf5, const char *name)
{
    hid_t object = peek(hdf5, name);
    enum matlab_content content = matlab_content_of(object);
    H5Oclose(object);
    return content;
}

/* What is no object may be a member of the records of one: "/metadata/key". */
static struct array *open_dataset(const struct hdf5_bundle *hdf5, const char *name,
                                  struct dataset_options options, struct error *error)
{
    const char *slash = strrchr(name, '/');
    char *parent = text_format(error, "%.*s", (int)(slash - name), name);
    if (!parent)
        return NULL;
    if (kind_of(hdf5, parent) == H5I_DATASET)
        options.member = slash + 1;
    struct array *array = dataset_open(hdf5->file, hdf5->bundle.location->path,
                                       options.member ? parent : name, &options, error);
    free(parent);
    return array;
}

static struct array *open_by_name(struct bundle *bundle, const char *name, struct error *error)
{
    const struct hdf5_bundle *hdf5 = (struct hdf5_bundle *)bundle;
    const char *path = bundle->location->path;
    struct dataset_options options = {.rows = RANGE_OPEN,
                                      .allow_external = bundle->location->allow_external};
    if (kind_of(hdf5, name) == H5I_GROUP && is_usual_trace_name(strrchr(name, '/') + 1))
        return trace_group_open(hdf5->file, path, name, &options, error);
    enum matlab_content matlab = matlab_content_at(hdf5, name);
    if (matlab == MATLAB_TEXT || matlab == MATLAB_EMPTY) {
        error_set(error, ERROR_INPUT, NULL, "%s:%s: it holds %s; name a numeric matrix", path, name,
                  matlab == MATLAB_TEXT ? "text" : "nothing");
        return NULL;
    }
    struct array *array = open_dataset(hdf5, name, options, error);
    return matlab == MATLAB_NUMBERS ? transpose_array(array, error) : array;
}

static bool open_bundle(struct hdf5_bundle *hdf5, const struct location *location,
                        struct error *error)
{
    static const struct bundle_ops ops = {list, open_by_name};
    *hdf5 = (struct hdf5_bundle){{&ops, location, .shows_root = true},
                                 open_file(location->path, error)};
    return hdf5->file >= 0;
}

/* Leaves `value` as it is if there is no such attribute. */
static bool read_number_attribute(hid_t dataset, const char *name, double *value)
{
    if (H5Aexists(dataset, name) == 0)
        return true;
    hid_t attribute = H5Aopen(dataset, name, H5P_DEFAULT);
    hid_t datatype = H5Aget_type(attribute);
    hid_t space = H5Aget_space(attribute);
    struct number_type number;
    bool ok = !number_type_of(datatype, &number) && H5Sget_simple_extent_npoints(space) == 1 &&
              H5Aread(attribute, H5T_NATIVE_DOUBLE, value) >= 0 && isfinite(*value);
    H5Sclose(space);
    H5Tclose(datatype);
    H5Aclose(attribute);
    return ok;
}

static bool read_scale(struct trace_set *set, const struct hdf5_bundle *hdf5, const char *name,
                       struct error *error)
{
    hid_t dataset = peek(hdf5, name);
    if (dataset < 0) /* a member of records has no attributes */
        return true;
    bool usable = read_number_attribute(dataset, "scale", &set->scale) && set->scale != 0 &&
                  read_number_attribute(dataset, "offset", &set->offset);
    H5Oclose(dataset);
    return usable ||
           fail_input(error,
                      "%s: its attributes 'scale' and 'offset' must each be one finite number, "
                      "and the scale not 0; correct or remove them",
                      set->traces->name);
}

static struct trace_set *open_set(const struct location *location, enum direction direction,
                                  struct warnings *warnings, struct error *error)
{
    struct hdf5_bundle hdf5;
    if (!open_bundle(&hdf5, location, error))
        return NULL;
    char *name = NULL;
    struct trace_set *set = bundle_open_traces(&hdf5.bundle, "hdf5", &name, error);
    bool ok = set && read_scale(set, &hdf5, name, error) &&
              bundle_add_fields(&hdf5.bundle, set, name, direction, warnings, error) &&
              (kind_of(&hdf5, name) != H5I_GROUP ||
               warnings_add(warnings, error,
                            "%s:%s: each dataset in this group is one trace, in order of name",
                            location->path, name));
    if (ok && matlab_content_at(&hdf5, name) != MATLAB_NONE)
        set->format = "mat7.3";
    free(name);
    H5Fclose(hdf5.file);
    if (ok)
        return set;
    trace_set_close(set);
    return NULL;
}

static struct array *open_array(const struct location *location, struct error *error)
{
    struct hdf5_bundle hdf5;
    if (!open_bundle(&hdf5, location, error))
        return NULL;
    struct array *array = bundle_open_array(&hdf5.bundle, error);
    H5Fclose(hdf5.file);
    return array;
}

const struct format hdf5_format = {recognise, open_set, open_array};
