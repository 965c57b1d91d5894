#include "traces/formats/numpy/npy_bundle.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/text.h"
#include "traces/formats/numpy/npy_array.h"

#define EXTENSION ".npy"
#define WAVES "waves"
#define SET_ENDING "_" WAVES EXTENSION

struct file_name {
    char text[PATH_MAX];
};

static struct file_name file_of(const struct npy_bundle *numpy, const char *array, size_t length)
{
    struct file_name file = {""};
    text_append(file.text, sizeof file.text, "%s%.*s" EXTENSION, numpy->prefix, (int)length, array);
    return file;
}

static bool has_array(const struct npy_bundle *numpy, const char *array, size_t length)
{
    return container_has(numpy->files, file_of(numpy, array, length).text);
}

/* The file that the user named may be a link to anywhere. */
static struct source *open_described(const struct npy_bundle *numpy, const char *array,
                                     size_t length, struct npy_description *description,
                                     struct error *error)
{
    bool is_named = !numpy->files || (!numpy->is_archive && length == strlen(WAVES) &&
                                      text_starts_with(array, WAVES));
    struct source *source =
        is_named ? source_open_file(numpy->bundle.location->path, error)
                 : container_open_file(numpy->files, file_of(numpy, array, length).text, error);
    if (source && npy_describe(description, source, error))
        return source;
    source_close(source);
    return NULL;
}

static bool describe(const struct npy_bundle *numpy, const char *array,
                     struct npy_description *description)
{
    struct error ignored;
    struct source *source = open_described(numpy, array, strlen(array), description, &ignored);
    bool readable = source != NULL;
    source_close(source);
    return readable;
}

static void inspect(struct entry *entry, const struct npy_description *description,
                    const struct npy_member *member)
{
    uint64_t shape[NPY_MAX_DIMENSIONS];
    entry_set_shape(entry, npy_member_shape(description, member, shape), shape);
    entry->numeric = !member->other;
}

static bool list_members(const struct npy_description *description, const char *group,
                         struct catalogue *catalogue, struct error *error)
{
    for (size_t i = 0; description->has_records && i < description->member_count; i++) {
        struct entry *entry = catalogue_add(catalogue, group, description->members[i].name, error);
        if (!entry)
            return false;
        inspect(entry, description, &description->members[i]);
    }
    return true;
}

/* An array that cannot be read is listed all the same, and says why when it is opened. */
static bool list_array(const struct npy_bundle *numpy, const char *array, bool deep,
                       struct catalogue *catalogue, struct error *error)
{
    struct entry *entry = catalogue_add(catalogue, "", array, error);
    struct npy_description description;
    if (!entry || !describe(numpy, array, &description))
        return entry;
    entry->is_group = description.has_records;
    if (!entry->is_group)
        inspect(entry, &description, description.members);
    return !deep || list_members(&description, entry->name, catalogue, error);
}

/* BASE_2_keys.npy is not part of BASE_waves.npy if there is a BASE_2_waves.npy. */
static bool is_of_another_set(const struct npy_bundle *numpy, const char *array)
{
    for (const char *cut = array; numpy->prefix[0] && (cut = strchr(cut, '_')); cut++) {
        char waves[NAME_MAX + sizeof SET_ENDING] = "";
        text_append(waves, sizeof waves, "%.*s_" WAVES, (int)(cut - array), array);
        if (has_array(numpy, waves, strlen(waves)))
            return true;
    }
    return false;
}

static bool list(struct bundle *bundle, const char *group, bool deep, struct catalogue *catalogue,
                 struct error *error)
{
    const struct npy_bundle *numpy = (struct npy_bundle *)bundle;
    if (!numpy->files || group[0]) {
        struct npy_description description;
        return (!numpy->files && group[0]) ||
               !describe(numpy, group + (group[0] == '/'), &description) ||
               list_members(&description, group, catalogue, error);
    }
    struct names names;
    bool ok = container_list(numpy->files, "", numpy->prefix, &names, error);
    catalogue->incomplete |= names.count > MAX_ENTRIES;
    for (size_t i = 0; ok && i < min_u64(names.count, MAX_ENTRIES); i++) {
        char *array = names.items[i] + strlen(numpy->prefix);
        if (!text_ends_with(array, EXTENSION) || is_of_another_set(numpy, array))
            continue;
        array[strlen(array) - strlen(EXTENSION)] = '\0';
        ok = list_array(numpy, array, deep, catalogue, error);
    }
    names_free(&names);
    return ok;
}

static struct array *fail_missing(const struct bundle *bundle, const char *name,
                                  struct error *error)
{
    error_set(error, ERROR_INPUT, NULL, "%s: there is no dataset '%s'", bundle->location->path,
              name);
    return NULL;
}

static struct array *open_array(struct bundle *bundle, const char *name, struct error *error)
{
    const struct npy_bundle *numpy = (struct npy_bundle *)bundle;
    const char *slash = strrchr(name++, '/');
    size_t length = numpy->files ? strlen(name) : 0;
    if (numpy->files && !has_array(numpy, name, length) && slash > name)
        length = (size_t)(slash - name);
    if (numpy->files && !has_array(numpy, name, length))
        return fail_missing(bundle, name, error);
    const char *member_name = name + length + (name[length] == '/');

    struct npy_description description;
    struct source *source = open_described(numpy, name, length, &description, error);
    if (!source)
        return NULL;
    for (size_t i = 0; i < description.member_count; i++) {
        if (strcmp(description.members[i].name, member_name) != 0)
            continue;
        char shown[PATH_MAX] = "";
        if (numpy->is_archive)
            text_append(shown, sizeof shown, "%s:%s", bundle->location->path, name);
        else
            text_append(shown, sizeof shown, "%s%s%s", source->name, member_name[0] ? ":" : "",
                        member_name);
        return npy_array_open(source, &description, &description.members[i], shown, error);
    }
    source_close(source);
    return fail_missing(bundle, name, error);
}

static const struct bundle_ops ops = {list, open_array};

bool npy_names_a_set(const char *path)
{
    return text_ends_with(path, SET_ENDING);
}

static char *prefix_of_set(const char *waves, struct error *error)
{
    return text_format(error, "%.*s", (int)(strlen(waves) - strlen(WAVES EXTENSION)), waves);
}

/* Whether it is nothing but one zipped set of BASE_NAME.npy files. */
static const char *waves_of_zipped_set(const struct names *names)
{
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i];
        if (!npy_names_a_set(name))
            continue;
        size_t length = strlen(name) - strlen(WAVES EXTENSION);
        bool all = strncmp(name, names->items[0], length) == 0 &&
                   strncmp(name, names->items[names->count - 1], length) == 0;
        return all && names->count > 1 ? name : NULL;
    }
    return NULL;
}

bool npy_bundle_open_archive(struct npy_bundle *numpy, const struct location *location,
                             struct error *error)
{
    *numpy = (struct npy_bundle){.bundle = {.ops = &ops, .location = location},
                                 .files = container_open_zip(location->path, error),
                                 .is_archive = true};
    struct names names = {0};
    if (numpy->files && container_list(numpy->files, "", "", &names, error)) {
        const char *waves = waves_of_zipped_set(&names);
        numpy->prefix = waves ? prefix_of_set(waves, error) : text_copy("", error);
    }
    names_free(&names);
    return numpy->prefix;
}

bool npy_bundle_open_file(struct npy_bundle *numpy, const struct location *location,
                          struct error *error)
{
    *numpy = (struct npy_bundle){.bundle = {.ops = &ops, .location = location}};
    if (!npy_names_a_set(location->path))
        return true;
    numpy->files = container_open_beside(location->path, location->allow_external, error);
    numpy->prefix = prefix_of_set(path_last_part(location->path), error);
    return numpy->files && numpy->prefix;
}

void npy_bundle_close(struct npy_bundle *numpy)
{
    container_close(numpy->files);
    free(numpy->prefix);
}

static bool take_scale(struct trace_set *set, const char *name, struct error *error)
{
    const json_t *scale = json_object_get(set->provenance, "scale");
    const json_t *offset = json_object_get(set->provenance, "offset");
    if (!json_is_true(json_object_get(set->provenance, "raw")))
        return true;
    set->scale = scale ? json_number_value(scale) : 1;
    set->offset = json_number_value(offset);
    return (set->scale != 0 && (!offset || json_is_number(offset))) ||
           fail_input(error,
                      "%s: its 'scale' and 'offset' must be numbers, and the scale not 0; correct "
                      "or remove them",
                      name);
}

bool npy_bundle_read_meta(const struct npy_bundle *numpy, struct trace_set *set,
                          struct warnings *warnings, struct error *error)
{
    static const char meta[] = "meta";
    if (!numpy->files || !has_array(numpy, meta, strlen(meta)))
        return true;
    struct npy_description description;
    struct source *source = open_described(numpy, meta, strlen(meta), &description, error);
    bool ok = source != NULL;
    if (ok && !description.dimensions && !description.has_records &&
        (description.members->kind == 'U' || description.members->kind == 'S')) {
        char *text = npy_read_string(source, &description, error);
        set->provenance = text ? json_loads(text, 0, NULL) : NULL;
        ok = text && take_scale(set, source->name, error) &&
             (set->provenance ||
              warnings_add(warnings, error,
                           "%s is not strict JSON, so it is left out, with any scale that it gives",
                           source->name));
        free(text);
    }
    source_close(source);
    return ok;
}
