#include "traces/hdf5/contents.h"

#include <string.h>

#include "base/text.h"
#include "traces/hdf5/number_type.h"

struct walk {
    struct catalogue *catalogue;
    const char *group;
    bool deep, allow_external;
    size_t links;
    bool failed;
    struct error *error;
};

enum matlab_content matlab_content_of(hid_t dataset)
{
    if (H5Aexists(dataset, "MATLAB_class") <= 0)
        return MATLAB_NONE;
    if (H5Aexists(dataset, "MATLAB_empty") > 0)
        return MATLAB_EMPTY;
    char class[16] = "";
    hid_t attribute = H5Aopen(dataset, "MATLAB_class", H5P_DEFAULT);
    hid_t datatype = H5Aget_type(attribute);
    hid_t space = H5Aget_space(attribute);
    if (H5Tget_class(datatype) == H5T_STRING && H5Tis_variable_str(datatype) == 0 &&
        H5Tget_size(datatype) < sizeof class && H5Sget_simple_extent_npoints(space) == 1)
        H5Aread(attribute, datatype, class);
    H5Sclose(space);
    H5Tclose(datatype);
    H5Aclose(attribute);
    return strcmp(class, "char") == 0 ? MATLAB_TEXT : MATLAB_NUMBERS;
}

/* Asking a virtual dataset for its shape opens its sources. */
static bool may_ask_shape(const struct walk *walk, hid_t dataset)
{
    hid_t creation = H5Dget_create_plist(dataset);
    bool allowed = walk->allow_external || H5Pget_layout(creation) != H5D_VIRTUAL;
    H5Pclose(creation);
    return allowed;
}

/* `datatype` is the dataset's, or that of one of its members. */
static void inspect(const struct walk *walk, hid_t dataset, hid_t datatype, struct entry *entry)
{
    struct element element;
    entry->numeric = !element_of(datatype, &element);
    if (!may_ask_shape(walk, dataset))
        return;
    uint64_t shape[H5S_MAX_RANK + 1];
    size_t dimensions = (size_t)hdf5_shape(dataset, shape);
    if (element.is_array)
        shape[dimensions++] = element.count;
    entry_set_shape(entry, dimensions, shape);

    enum matlab_content matlab = matlab_content_of(dataset);
    entry->numeric &= matlab != MATLAB_TEXT;
    if (matlab == MATLAB_EMPTY)
        entry_set_shape(entry, 2, (uint64_t[]){0, 0});
    else if (matlab != MATLAB_NONE && dimensions == 2)
        entry_set_shape(entry, shape[0] == 1 && shape[1] == 1 ? 0 : 2,
                        (uint64_t[]){shape[1], shape[0]});
}

static bool list_members(const struct walk *walk, hid_t dataset, const char *group)
{
    hid_t records = H5Dget_type(dataset);
    int count = H5Tget_class(records) == H5T_COMPOUND ? H5Tget_nmembers(records) : 0;
    bool ok = true;
    for (int i = 0; ok && i < count && walk->catalogue->count < MAX_ENTRIES; i++) {
        char *name = H5Tget_member_name(records, (unsigned)i);
        hid_t datatype = H5Tget_member_type(records, (unsigned)i);
        struct entry *entry = catalogue_add(walk->catalogue, group, name ? name : "", walk->error);
        ok = entry != NULL;
        if (ok)
            inspect(walk, dataset, datatype, entry);
        H5Tclose(datatype);
        H5free_memory(name);
    }
    H5Tclose(records);
    return ok;
}

static bool add_object(const struct walk *walk, const char *name, hid_t object)
{
    H5I_type_t kind = object < 0 ? H5I_BADID : H5Iget_type(object);
    if (kind == H5I_DATATYPE)
        return true;
    struct entry *entry = catalogue_add(walk->catalogue, walk->group, name, walk->error);
    if (!entry)
        return false;
    entry->is_group = kind == H5I_GROUP;
    if (kind != H5I_DATASET)
        return true;
    hid_t datatype = H5Dget_type(object);
    entry->is_group = H5Tget_class(datatype) == H5T_COMPOUND;
    if (!entry->is_group)
        inspect(walk, object, datatype, entry);
    H5Tclose(datatype);
    return !walk->deep || list_members(walk, object, entry->name);
}

static herr_t visit(hid_t group, const char *name, const H5L_info_t *link, void *context)
{
    (void)link;
    struct walk *walk = context;
    if (text_starts_with(name, "#refs#") || text_starts_with(name, "#subsystem#"))
        return 0; /* where MATLAB keeps the insides of cells and objects */
    if (++walk->links > MAX_ENTRIES)
        return 1;
    struct error ignored;
    hid_t object = hdf5_reach_object(group, "", name, walk->allow_external, &ignored);
    walk->failed = !add_object(walk, name, object);
    if (object >= 0)
        H5Oclose(object);
    return walk->failed;
}

bool hdf5_list(hid_t file, const char *group, bool deep, bool allow_external,
               struct catalogue *catalogue, struct error *error)
{
    struct error ignored;
    hid_t object = hdf5_reach_object(file, "", group[0] ? group : "/", allow_external, &ignored);
    if (object < 0)
        return true;
    struct walk walk = {catalogue, group, deep, allow_external, .error = error};
    if (H5Iget_type(object) == H5I_GROUP)
        catalogue->incomplete |=
            0 != (deep ? H5Lvisit(object, H5_INDEX_NAME, H5_ITER_INC, visit, &walk)
                       : H5Literate(object, H5_INDEX_NAME, H5_ITER_INC, NULL, visit, &walk));
    else if (H5Iget_type(object) == H5I_DATASET)
        walk.failed = !list_members(&walk, object, group);
    H5Oclose(object);
    return !walk.failed;
}
