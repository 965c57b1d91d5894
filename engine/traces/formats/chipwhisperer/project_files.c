#include "traces/formats/chipwhisperer/project_files.h"

#include "base/files.h"
#include "traces/bytes/zip.h"

struct container *project_files_open(const struct location *location, const char **named,
                                     struct error *error)
{
    *named = NULL;
    if (!names_a_file(location->path))
        return container_open_folder(location->path, location->allow_external, error);
    uint8_t start[4] = {0};
    struct source *file = source_open_file(location->path, error);
    bool readable = file && source_read(file, start, min_u64(sizeof start, file->size), 0, error);
    source_close(file);
    if (!readable)
        return NULL;
    if (is_zip(start))
        return container_open_zip(location->path, error);
    *named = path_last_part(location->path);
    return container_open_beside(location->path, location->allow_external, error);
}

struct container *project_files_peek(const struct file_start *file)
{
    struct error ignored;
    const char *named = NULL;
    return file->is_folder || is_zip(file->bytes)
               ? project_files_open(&file->location, &named, &ignored)
               : NULL;
}
