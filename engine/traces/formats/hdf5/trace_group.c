#include "traces/formats/hdf5/trace_group.h"

#include <stdlib.h>
#include <string.h>

#include "base/names.h"
#include "base/text.h"
#include "traces/joined.h"
#include "traces/transposed.h"

struct group {
    hid_t file;
    char *path, *name;
    struct dataset_options options;
    struct names datasets;
    struct error *error; /* while it is being listed */
};

static herr_t note_name(hid_t parent, const char *name, const H5L_info_t *link, void *context)
{
    (void)parent, (void)link;
    struct group *group = context;
    return !names_add(&group->datasets, name, strlen(name), group->error);
}

static struct trace_set *open_trace(void *context, size_t index, struct warnings *warnings,
                                    struct error *error)
{
    (void)warnings;
    const struct group *group = context;
    char *name = text_format(error, "%s/%s", group->name, group->datasets.items[index]);
    struct array *trace =
        name ? dataset_open(group->file, group->path, name, &group->options, error) : NULL;
    free(name);
    if (trace && trace->one_dimensional)
        return trace_set_around(transpose_array(trace, error), group->path, "hdf5", error);
    if (trace)
        error_set(error, ERROR_INPUT, NULL, "%s:%s: this is a group; name a dataset inside it",
                  group->path, group->name);
    array_close(trace);
    return NULL;
}

static void release(void *context)
{
    struct group *group = context;
    H5Idec_ref(group->file);
    names_free(&group->datasets);
    free(group->path);
    free(group->name);
    free(group);
}

static bool list_datasets(struct group *group, struct error *error)
{
    hid_t object = hdf5_reach_object(group->file, group->path, group->name,
                                     group->options.allow_external, error);
    if (object < 0)
        return false;
    herr_t status = H5Literate(object, H5_INDEX_NAME, H5_ITER_INC, NULL, note_name, group);
    H5Oclose(object);
    names_sort(&group->datasets, strverscmp);
    return status <= 0 &&
           ((status == 0 && group->datasets.count) ||
            fail_input(error, "%s:%s: this group is empty or damaged; name a dataset", group->path,
                       group->name));
}

struct array *trace_group_open(hid_t file, const char *path, const char *group,
                               const struct dataset_options *options, struct error *error)
{
    struct group *context = allocate(1, sizeof *context, error);
    if (!context)
        return NULL;
    H5Iinc_ref(file);
    *context = (struct group){file, text_copy(path, error), text_copy(group, error), *options,
                              .error = error};
    if (context->path && context->name && list_datasets(context, error))
        return join_arrays(path,
                           (struct parts){.count = context->datasets.count,
                                          .context = context,
                                          .open = open_trace,
                                          .release = release},
                           error);
    release(context);
    return NULL;
}
