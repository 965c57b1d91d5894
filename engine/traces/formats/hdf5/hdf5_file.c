/* HDF5 files from other tools, eShard's .ets among them. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "traces/formats/format.h"
#include "traces/formats/hdf5_fields.h"
#include "traces/formats/usual_names.h"
#include "traces/hdf5/catalogue.h"
#include "traces/hdf5/dataset.h"
#include "traces/hdf5/number_type.h"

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
    return file;
}

static bool has_trace_name(const struct entry *entry)
{
    return is_usual_trace_name(entry->last_part) && entry->dimensions != 0;
}

static bool could_be_traces(const struct entry *entry)
{
    return (entry->dimensions == 2 || entry->dimensions < 0) &&
           !strstr(entry->name, "/metadata/") &&
           !usual_field_for(entry->last_part, DIRECTION_UNSET).field;
}

static bool has_trace_name_and_shape(const struct entry *entry)
{
    return has_trace_name(entry) && could_be_traces(entry);
}

static bool is_anything(const struct entry *entry)
{
    (void)entry;
    return true;
}

struct rule {
    bool with_subgroups;
    bool (*fits)(const struct entry *entry);
};

/* Counts the entries that fit the rule, and gives the name of one that is alone in that. */
static bool apply_rule(hid_t file, struct rule rule, size_t *count, char **name,
                       struct error *error)
{
    struct catalogue catalogue = {0};
    bool ok = catalogue_add(&catalogue, file, "", rule.with_subgroups, error);
    const char *fitting = NULL;
    for (size_t i = 0; i < catalogue.count; i++) {
        if (rule.fits(&catalogue.entries[i])) {
            fitting = catalogue.entries[i].name;
            ++*count;
        }
    }
    if (ok && *count == 1 && !(catalogue.incomplete && rule.with_subgroups)) {
        *name = text_copy(fitting, error);
        ok = *name != NULL;
    }
    catalogue_free(&catalogue);
    return ok;
}

/* The dataset's name from the root, to free(). The first rule that anything fits decides. */
static char *choose_dataset(hid_t file, const struct location *location, const struct rule *rules,
                            size_t rule_count, struct error *error)
{
    if (location->member)
        return text_format(error, "/%s", location->member + strspn(location->member, "/"));
    char *name = NULL;
    size_t count = 0;
    for (size_t i = 0; !count && i < rule_count; i++) {
        if (!apply_rule(file, rules[i], &count, &name, error))
            return NULL;
    }
    if (!name) {
        error_set(error, ERROR_INPUT, NULL, "%s: cannot tell which dataset to read",
                  location->path);
        append_contents(file, error);
        text_append(error->message, sizeof error->message, "; name it in %s%s", location->setting,
                    strcmp(location->setting, "input.dataset") == 0 ? "" : ", as FILE:DATASET");
    }
    return name;
}

static struct array *open_dataset(hid_t file, const struct location *location, const char *name,
                                  struct error *error)
{
    hid_t object = hdf5_open_object(file, location->path, name, error);
    bool is_dataset = object >= 0 && H5Iget_type(object) == H5I_DATASET;
    if (object >= 0)
        H5Oclose(object);
    struct array *array = dataset_open(file, location->path, name, NULL, error);
    if (!array && !is_dataset)
        append_contents(file, error);
    if (!array && location->member)
        error_set(error, error->kind, location->setting, "%s", error->message);
    return array;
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

static bool read_attributes(struct trace_set *set, hid_t file, const char *name,
                            struct warnings *warnings, struct error *error)
{
    hid_t dataset = hdf5_open_object(file, set->path, name, error);
    if (dataset < 0)
        return false;
    bool usable = read_number_attribute(dataset, "scale", &set->scale) && set->scale != 0 &&
                  read_number_attribute(dataset, "offset", &set->offset);
    bool from_matlab = H5Aexists(dataset, "MATLAB_class") > 0;
    H5Oclose(dataset);
    if (!usable)
        return fail_input(error,
                          "%s: its attributes 'scale' and 'offset' must each be one finite number, "
                          "and the scale not 0; correct or remove them",
                          set->traces->name);
    return !from_matlab ||
           warnings_add(warnings, error,
                        "%s: each column of this MATLAB matrix is read as one trace",
                        set->traces->name);
}

static struct trace_set *open_set(const struct location *location, enum direction direction,
                                  struct warnings *warnings, struct error *error)
{
    static const struct rule rules[] = {{false, has_trace_name_and_shape},
                                        {true, has_trace_name_and_shape},
                                        {false, has_trace_name},
                                        {true, could_be_traces}};
    hid_t file = open_file(location->path, error);
    if (file < 0)
        return NULL;
    char *name = choose_dataset(file, location, rules, COUNT_OF(rules), error);
    struct trace_set *set = name ? trace_set_create(location->path, "hdf5", error) : NULL;
    if (set)
        set->traces = open_dataset(file, location, name, error);
    bool ok = set && set->traces && read_attributes(set, file, name, warnings, error) &&
              hdf5_add_fields(set, file, name, direction, warnings, error);
    free(name);
    H5Fclose(file);
    if (ok)
        return set;
    trace_set_close(set);
    return NULL;
}

static struct array *open_array(const struct location *location, struct error *error)
{
    static const struct rule alone = {true, is_anything};
    hid_t file = open_file(location->path, error);
    if (file < 0)
        return NULL;
    char *name = choose_dataset(file, location, &alone, 1, error);
    struct array *array = name ? open_dataset(file, location, name, error) : NULL;
    free(name);
    H5Fclose(file);
    return array;
}

const struct format hdf5_format = {recognise, open_set, open_array};
