#include "traces/formats/format.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"

/* The first that recognises a file reads it. */
static const struct format *const formats[] = {
    &binary_format, &npy_format,  &zarr_format, &cwp_format, &npz_format,
    &store_format,  &hdf5_format, &mat_format,  &trs_format, &text_table_format};

static const char *describe_other_file(const struct file_start *file)
{
    static const struct {
        const char *magic, *description;
    } others[] = {
        {MATLAB_BANNER, "this MATLAB file is cut short or damaged"},
        {"\x1f\x8b", "this is a gzip file, which has to be unpacked first"},
        {GIT_LFS_MAGIC, GIT_LFS_DESCRIPTION},
    };
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (memcmp(file->bytes, others[i].magic, strlen(others[i].magic)) == 0)
            return others[i].description;
    }
    if (file->is_folder)
        return "this is a folder; name a file";
    return file->size ? "this is not a known kind of trace file" : "the file is empty";
}

const struct format *format_of(const struct location *location, struct error *error)
{
    struct file_start file = {.location = *location};
    file.descriptor = open(location->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    file.is_folder = file.descriptor >= 0;
    if (!file.is_folder)
        file.descriptor = open_input_file(location->path, &file.size, error);
    if (file.descriptor < 0)
        return NULL;
    bool readable = read_at(file.descriptor, file.bytes, min_u64(file.size, sizeof file.bytes), 0,
                            location->path, error);
    const struct format *format = NULL;
    for (size_t i = 0; readable && !format && i < COUNT_OF(formats); i++)
        format = formats[i]->recognise(&file) ? formats[i] : NULL;
    close(file.descriptor);
    if (readable && !format)
        error_set(error, ERROR_INPUT, NULL,
                  "%s: %s; tracemill reads HDF5, NumPy, ChipWhisperer, .trs, MAT and CSV files, "
                  "and raw binary as input.type and input.record_samples describe it, or for a "
                  "field as in FILE:16 bytes",
                  location->path, describe_other_file(&file));
    return format;
}

bool names_a_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
}

char *cut_off_member(char *path)
{
    if (access(path, F_OK) == 0)
        return NULL;
    for (size_t i = strlen(path); i-- > 0;) {
        if (path[i] != ':' || !path[i + 1])
            continue;
        path[i] = '\0';
        if (access(path, F_OK) == 0)
            return path + i + 1;
        path[i] = ':';
    }
    return NULL;
}
