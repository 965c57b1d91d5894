#include "traces/hdf5/catalogue.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "traces/hdf5/number_type.h"

#define MAX_LINKS 4096
#define SHOWN_ENTRIES 20

struct walk {
    struct catalogue *catalogue;
    const char *group;
    size_t links;
    bool failed;
    struct error *error;
};

static void inspect_dataset(hid_t dataset, struct entry *entry)
{
    hid_t datatype = H5Dget_type(dataset);
    struct number_type number;
    entry->numeric = !number_type_of(datatype, &number);
    H5Tclose(datatype);

    hid_t creation = H5Dget_create_plist(dataset);
    if (H5Pget_layout(creation) != H5D_VIRTUAL) {
        uint64_t shape[H5S_MAX_RANK] = {0, 1};
        entry->dimensions = hdf5_shape(dataset, shape);
        entry->rows = shape[0];
        entry->columns = shape[1];
    }
    H5Pclose(creation);
}

static bool add_entry(struct walk *walk, const char *name, hid_t object)
{
    struct catalogue *catalogue = walk->catalogue;
    struct entry *grown =
        reallocate(catalogue->entries, catalogue->count + 1, sizeof *grown, walk->error);
    if (!grown)
        return false;
    catalogue->entries = grown;
    char *full_name = text_format(walk->error, "%s/%s", walk->group, name);
    if (!full_name)
        return false;
    struct entry *entry = &grown[catalogue->count++];
    *entry = (struct entry){
        .name = full_name, .last_part = strrchr(full_name, '/') + 1, .dimensions = -1};
    if (object >= 0)
        inspect_dataset(object, entry);
    return true;
}

static herr_t visit(hid_t group, const char *name, const H5L_info_t *link, void *context)
{
    (void)link;
    struct walk *walk = context;
    if (++walk->links > MAX_LINKS)
        return 1;
    struct error ignored;
    hid_t object = hdf5_open_object(group, "", name, &ignored);
    if (object < 0 || H5Iget_type(object) == H5I_DATASET)
        walk->failed = !add_entry(walk, name, object);
    if (object >= 0)
        H5Oclose(object);
    return walk->failed;
}

bool catalogue_add(struct catalogue *catalogue, hid_t file, const char *group, bool with_subgroups,
                   struct error *error)
{
    struct error ignored;
    hid_t object = hdf5_open_object(file, "", group[0] ? group : "/", &ignored);
    if (object < 0)
        return true;
    struct walk walk = {.catalogue = catalogue, .group = group, .error = error};
    if (H5Iget_type(object) == H5I_GROUP)
        catalogue->incomplete |=
            0 != (with_subgroups
                      ? H5Lvisit(object, H5_INDEX_NAME, H5_ITER_INC, visit, &walk)
                      : H5Literate(object, H5_INDEX_NAME, H5_ITER_INC, NULL, visit, &walk));
    H5Oclose(object);
    return !walk.failed;
}

void catalogue_free(struct catalogue *catalogue)
{
    for (size_t i = 0; i < catalogue->count; i++)
        free(catalogue->entries[i].name);
    free(catalogue->entries);
    *catalogue = (struct catalogue){0};
}

void append_contents(hid_t file, struct error *error)
{
    struct catalogue catalogue = {0};
    struct error ignored;
    catalogue_add(&catalogue, file, "", true, &ignored);
    char list[sizeof error->message / 2] = "";
    for (size_t i = 0; i < catalogue.count && i < SHOWN_ENTRIES; i++) {
        const struct entry *entry = &catalogue.entries[i];
        text_append(list, sizeof list, "%s%s", i ? ", " : "", entry->name);
        if (entry->dimensions > 0)
            text_append(list, sizeof list, " %" PRIu64, entry->rows);
        if (entry->dimensions > 1)
            text_append(list, sizeof list, " x %" PRIu64 "%s", entry->columns,
                        entry->dimensions > 2 ? " x ..." : "");
    }
    if (catalogue.count > SHOWN_ENTRIES || catalogue.incomplete)
        text_append(list, sizeof list, "%s", catalogue.count ? " and more" : "nothing readable");
    text_append(error->message, sizeof error->message, " (it holds %s)",
                list[0] ? list : "no datasets");
    catalogue_free(&catalogue);
}
