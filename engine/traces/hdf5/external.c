#include "traces/hdf5/external.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/range.h"
#include "traces/bytes/source.h"

bool is_external(hid_t creation)
{
    return H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) > 0;
}

/* To free(). "." is the dataset's own file. */
static char *resolve(hid_t dataset, const char *other, struct error *error)
{
    char own[PATH_MAX] = "";
    H5Fget_name(dataset, own, sizeof own);
    char *folder = path_folder(own, error);
    char *path = !folder                   ? NULL
                 : strcmp(other, ".") == 0 ? path_join("", own, error)
                                           : path_join(folder, other, error);
    free(folder);
    return path;
}

static bool fail_missing(const char *name, const char *path, struct error *error)
{
    return fail_input(error,
                      "%s: its part in %s is missing or too short, and would read as zeros; "
                      "restore that file",
                      name, path);
}

static bool check_storage(hid_t dataset, hid_t creation, const char *name, struct error *error)
{
    uint64_t left = H5Dget_storage_size(dataset);
    bool ok = true;
    for (int i = 0; ok && left && i < H5Pget_external_count(creation); i++) {
        char other[PATH_MAX] = "";
        off_t offset = 0;
        hsize_t size = 0;
        H5Pget_external(creation, (unsigned)i, sizeof other - 1, other, &offset, &size);
        size = min_u64(size, left);
        left -= size;
        char *path = resolve(dataset, other, error);
        struct stat status;
        ok = path && ((stat(path, &status) == 0 && S_ISREG(status.st_mode) && offset >= 0 &&
                       offset <= status.st_size && size <= (uint64_t)(status.st_size - offset)) ||
                      fail_missing(name, path, error));
        free(path);
    }
    return ok;
}

static hssize_t count_selected(hid_t space)
{
    hssize_t count = H5Sget_select_npoints(space);
    H5Sclose(space);
    return count;
}

static bool check_source(hid_t dataset, hid_t creation, size_t index, hssize_t wanted,
                         const char *name, struct error *error)
{
    char other[PATH_MAX] = "";
    char inside[PATH_MAX] = "";
    H5Pget_virtual_filename(creation, index, other, sizeof other);
    H5Pget_virtual_dsetname(creation, index, inside, sizeof inside);
    char *path = resolve(dataset, other, error);
    if (!path)
        return false;
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    hid_t source = H5Dopen2(file, inside, H5P_DEFAULT);
    bool ok = (source >= 0 && count_selected(H5Dget_space(source)) >= wanted) ||
              fail_missing(name, path, error);
    H5Dclose(source);
    H5Fclose(file);
    free(path);
    return ok;
}

static bool check_sources(hid_t dataset, hid_t creation, const char *name, struct error *error)
{
    size_t count = 0;
    H5Pget_virtual_count(creation, &count);
    hssize_t left = count_selected(H5Dget_space(dataset));
    for (size_t i = 0; i < count; i++) {
        hssize_t mapped = count_selected(H5Pget_virtual_vspace(creation, i));
        if (!check_source(dataset, creation, i, mapped, name, error))
            return false;
        left -= left > 0 && mapped > 0 ? mapped : 0;
    }
    return left <= 0 ||
           fail_input(error,
                      "%s: part of this virtual dataset has no source of a fixed size, "
                      "and could read as zeros; name the source files instead",
                      name);
}

bool check_external(hid_t dataset, hid_t creation, bool allowed, const char *name,
                    struct error *error)
{
    if (!is_external(creation))
        return true;
    bool is_virtual = H5Pget_layout(creation) == H5D_VIRTUAL;
    if (!allowed)
        return fail_input(error,
                          "%s: this %s, and other files are not followed; name the file that "
                          "holds the values, or " ALLOW_EXTERNAL_REMEDY,
                          name,
                          is_virtual ? "is a virtual dataset" : "dataset has external storage");
    return (is_virtual ? check_sources : check_storage)(dataset, creation, name, error);
}
