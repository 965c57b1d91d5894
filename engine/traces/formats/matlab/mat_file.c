/* MAT files of levels 4 and 5. Version 7.3 is HDF5. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "traces/formats/bundle.h"
#include "traces/formats/matlab/variables.h"
#include "traces/formats/usual_names.h"
#include "traces/transposed.h"

#define MAX_NOTED_SCALARS 32

struct mat_file {
    struct bundle bundle;
    struct location location;
    const char *format;
    struct variables variables;
};

static bool recognise(const struct file_start *file)
{
    bool big_endian;
    return mat5_recognise(file->bytes, &big_endian) || mat4_recognise(file->bytes, &big_endian);
}

static bool list(struct bundle *bundle, const char *group, bool deep, struct catalogue *catalogue,
                 struct error *error)
{
    const struct catalogue *all = &((struct mat_file *)bundle)->variables.catalogue;
    size_t length = strlen(group);
    for (size_t i = 0; i < all->count; i++) {
        struct entry entry = all->entries[i];
        if (strncmp(entry.name, group, length) != 0 || entry.name[length] != '/' ||
            (!deep && entry.last_part != entry.name + length + 1))
            continue;
        struct entry *copy = catalogue_add(catalogue, "", entry.name + 1, error);
        if (!copy)
            return false;
        entry.name = copy->name;
        entry.last_part = copy->last_part;
        *copy = entry;
    }
    return true;
}

/* A struct's member is data/traces as elsewhere, or data.traces as in MATLAB. */
static bool is_same_name(const char *own, const char *given)
{
    for (; *own && (*own == *given || (*own == '/' && *given == '.')); own++)
        given++;
    return *own == *given;
}

static struct array *open_variable(const struct variables *variables, size_t index,
                                   struct error *error)
{
    const struct variable *variable = &variables->items[index];
    const char *name = variables->catalogue.entries[index].name + 1;
    if (variable->other) {
        error_set(error, ERROR_INPUT, NULL, "%s:%s: it holds %s; name a matrix of real numbers",
                  variables->file->source->name, name, variable->other);
        return NULL;
    }
    if (range_is_empty(variable->packed))
        return matrix_open(variables->file, &variable->layout, name, error);
    struct shared_source *unpacked = mat5_unpack(variables, variable->packed, error);
    struct array *array = unpacked ? matrix_open(unpacked, &variable->layout, name, error) : NULL;
    shared_source_release(unpacked);
    return array;
}

/* Of two with one name the last counts, as when MATLAB loads the file. */
static size_t find_variable(const struct variables *variables, const char *name)
{
    size_t index = variables->catalogue.count;
    while (index-- && !is_same_name(variables->catalogue.entries[index].name, name))
        continue;
    return index;
}

static struct array *open_by_name(struct bundle *bundle, const char *name, struct error *error)
{
    const struct variables *variables = &((struct mat_file *)bundle)->variables;
    size_t index = find_variable(variables, name);
    if (index != SIZE_MAX)
        return open_variable(variables, index, error);
    error_set(error, ERROR_INPUT, NULL, "%s: no dataset '%s'", bundle->location->path, name + 1);
    return NULL;
}

static bool mat_open(struct mat_file *mat, const struct location *location, struct error *error)
{
    static const struct bundle_ops ops = {list, open_by_name};
    *mat = (struct mat_file){.bundle = {.ops = &ops, .location = &mat->location},
                             .location = *location};
    struct variables *variables = &mat->variables;
    variables->file = share_source(source_open_file(location->path, error), error);
    uint8_t start[128] = {0};
    if (!variables->file ||
        !source_read(variables->file->source, start,
                     min_u64(sizeof start, variables->file->source->size), 0, error))
        return false;
    bool is_level_5 = mat5_recognise(start, &variables->big_endian);
    if (!is_level_5)
        mat4_recognise(start, &variables->big_endian);
    mat->format = is_level_5 ? "mat5" : "mat4";
    return is_level_5 ? mat5_list(variables, error) : mat4_list(variables, error);
}

static void mat_close(struct mat_file *mat)
{
    catalogue_free(&mat->variables.catalogue);
    free(mat->variables.items);
    shared_source_release(mat->variables.file);
}

/* A file with one trace, as oscilloscopes write it, has one vector among single numbers. */
static const char *find_only_vector(const struct catalogue *catalogue)
{
    const struct entry *found = NULL;
    for (size_t i = 0; i < catalogue->count; i++) {
        const struct entry *entry = &catalogue->entries[i];
        if (entry->dimensions == 0 || usual_field_for(entry->last_part, DIRECTION_UNSET).field)
            continue;
        if (found || entry->dimensions != 1)
            return NULL;
        found = entry;
    }
    return found ? found->name : NULL;
}

/* The settings of an oscilloscope, such as Tinterval. */
static json_t *describe_scalars(const struct variables *variables)
{
    json_t *scalars = json_object();
    struct read_scratch scratch = {0};
    struct error ignored;
    for (size_t i = 0; i < min_u64(variables->catalogue.count, MAX_NOTED_SCALARS); i++) {
        const struct entry *entry = &variables->catalogue.entries[i];
        struct array *array =
            entry->numeric && !entry->dimensions ? open_variable(variables, i, &ignored) : NULL;
        uint64_t value[1];
        struct range one = {0, 1};
        if (array && array->rows == 1 && array->columns == 1 && !array->sequential &&
            array_read(array, one, one, value, &scratch, &ignored))
            json_object_set_new(scalars, entry->name + 1,
                                json_finite(value_at(value, array->type, 0)));
        array_close(array);
    }
    read_scratch_free(&scratch);
    return scalars;
}

static struct trace_set *read_set(struct mat_file *mat, enum direction direction,
                                  struct warnings *warnings, struct error *error)
{
    const struct variables *variables = &mat->variables;
    if (!mat->location.member)
        mat->location.member = find_only_vector(&variables->catalogue);
    char *name = NULL;
    struct trace_set *set = bundle_open_traces(&mat->bundle, mat->format, &name, error);
    if (set && set->traces->one_dimensional && mat->location.config->transpose != FLAG_TRUE)
        set->traces = transpose_array(set->traces, error);
    bool ok = set && set->traces &&
              bundle_add_fields(&mat->bundle, set,
                                variables->catalogue.entries[find_variable(variables, name)].name,
                                direction, warnings, error);
    free(name);
    if (ok) {
        set->provenance = describe_scalars(variables);
        return set;
    }
    trace_set_close(set);
    return NULL;
}

static struct trace_set *open_set(const struct location *location, enum direction direction,
                                  struct warnings *warnings, struct error *error)
{
    struct mat_file mat;
    struct trace_set *set =
        mat_open(&mat, location, error) ? read_set(&mat, direction, warnings, error) : NULL;
    mat_close(&mat);
    return set;
}

static struct array *open_array(const struct location *location, struct error *error)
{
    struct mat_file mat;
    struct array *array =
        mat_open(&mat, location, error) ? bundle_open_array(&mat.bundle, error) : NULL;
    mat_close(&mat);
    return array;
}

const struct format mat_format = {recognise, open_set, open_array};
