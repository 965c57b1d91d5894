#include "traces/hdf5/library.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "traces/bytes/source.h"
#include "traces/hdf5/filters.h"

#define CAUSE_SIZE 512
/* As the file has them: a node of a chunk index is about eight times as large in memory. */
#define INDEX_CACHE_BYTES (128 * KIB)

static void prepare_process(void)
{
    /* The library's exit handler closes files, and after a failed write that damages them. */
    H5dont_atexit();
    H5PLset_loading_state(0);
    filters_teach_library();
}

void hdf5_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_process);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

static pthread_mutex_t library_mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void hdf5_lock(void)
{
    pthread_mutex_lock(&library_mutex);
    hdf5_prepare();
}

void hdf5_unlock(void)
{
    pthread_mutex_unlock(&library_mutex);
}

static herr_t note_innermost_cause(unsigned depth, const H5E_error2_t *entry, void *cause)
{
    if (depth > 0 || !entry->desc)
        return 0;
    /* A failed system call comes with a page of details, among them strerror's text. */
    static const char marker[] = "error message = '";
    const char *system = strstr(entry->desc, marker);
    const char *text = system ? system + strlen(marker) : entry->desc;
    snprintf(cause, CAUSE_SIZE, "%.*s", (int)strcspn(text, system ? "'" : "\n"), text);
    return 0;
}

void error_set_hdf5(struct error *error, enum error_kind kind, const char *format, ...)
{
    char cause[CAUSE_SIZE] = "";
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_innermost_cause, cause);
    H5Eclear2(H5E_DEFAULT);

    *error = (struct error){.kind = kind};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    if (cause[0])
        text_append(error->message, sizeof error->message, ": %s", cause);
}

/* NOLINTBEGIN(readability-non-const-parameter): the library sets the signature. */
static herr_t refuse_external_link(const char *from_file, const char *from_group,
                                   const char *to_file, const char *to_object, unsigned *flags,
                                   hid_t access, void *target)
{
    (void)from_file, (void)from_group, (void)flags, (void)access;
    snprintf(target, CAUSE_SIZE, "%s:%s", to_file, to_object);
    return -1;
}
/* NOLINTEND(readability-non-const-parameter) */

static bool cause_has(const char *words)
{
    char cause[CAUSE_SIZE] = "";
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_innermost_cause, cause);
    return strstr(cause, words);
}

hid_t hdf5_open_object(hid_t file, const char *path, const char *name, struct error *error)
{
    return hdf5_reach_object(file, path, name, false, error);
}

/* External storage is looked for beside the file, not in the working folder. H5Oopen would ignore
 * that setting, so a dataset is opened anew. */
static hid_t open_with(hid_t file, const char *name, hid_t access, bool allow_external)
{
    hid_t object = H5Oopen(file, name, access);
    if (!allow_external || object < 0 || H5Iget_type(object) != H5I_DATASET)
        return object;
    H5Oclose(object);
    H5Pset_efile_prefix(access, "${ORIGIN}");
    return H5Dopen2(file, name, access);
}

hid_t hdf5_reach_object(hid_t file, const char *path, const char *name, bool allow_external,
                        struct error *error)
{
    char target[CAUSE_SIZE] = "";
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    hid_t object = allow_external || H5Pset_elink_cb(access, refuse_external_link, target) >= 0
                       ? open_with(file, name, access, allow_external)
                       : H5I_INVALID_HID;
    if (target[0])
        error_set(error, ERROR_INPUT, NULL,
                  "%s: '%s' is a link to %s, and links between files are not followed; name that "
                  "file instead, or " ALLOW_EXTERNAL_REMEDY,
                  path, name, target);
    else if (object < 0 && (cause_has("doesn't exist") || cause_has("not found")))
        error_set(error, ERROR_INPUT, NULL, "%s: there is no dataset '%s'", path, name);
    else if (object < 0 && cause_has("bad version number"))
        error_set(error, ERROR_INPUT, NULL,
                  "%s: '%s' is damaged, or in a format newer than this build's HDF5 %d.%d; save it "
                  "again without libver='latest', or build tracemill with a newer HDF5",
                  path, name, H5_VERS_MAJOR, H5_VERS_MINOR);
    else if (object < 0)
        error_set_hdf5(error, ERROR_INPUT, "%s: cannot open '%s', so the file may be damaged", path,
                       name);
    H5Pclose(access);
    return object;
}

int hdf5_shape(hid_t dataset, uint64_t shape[H5S_MAX_RANK])
{
    hsize_t lengths[H5S_MAX_RANK];
    hid_t space = H5Dget_space(dataset);
    int dimensions = H5Sget_simple_extent_dims(space, lengths, NULL);
    H5Sclose(space);
    for (int i = 0; i < dimensions; i++)
        shape[i] = lengths[i];
    return dimensions < 0 ? 0 : dimensions;
}

void hdf5_limit_index_cache(hid_t file)
{
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    if (H5Fget_mdc_config(file, &cache) < 0)
        return;
    cache.set_initial_size = true;
    cache.initial_size = cache.min_size = cache.max_size = INDEX_CACHE_BYTES;
    H5Fset_mdc_config(file, &cache);
}
