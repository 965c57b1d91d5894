#include "base/cache.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/home.h"
#include "base/memory.h"
#include "base/text.h"

#define LARGEST_ENTRY (256 * MIB)

/* FNV-1a: against accidents, in a folder that is the user's own. */
static uint64_t hash_of(const void *data, size_t size)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)data)[i]) * 0x100000001b3;
    return hash;
}

char *cache_path(const char *kind, const char *key)
{
    struct error ignored;
    char *folder = home_folder(HOME_CACHE, &ignored);
    char *path =
        folder ? text_format(&ignored, "%s/%s-%016" PRIx64, folder, kind, hash_of(key, strlen(key)))
               : NULL;
    free(folder);
    return path;
}

/* An entry is its data, then the data's hash. */
void *cache_load(const char *kind, const char *key, size_t *size)
{
    struct error ignored;
    uint64_t stored = 0;
    uint64_t hash = 0;
    char *path = cache_path(kind, key);
    int descriptor = path ? open_own_file(path, &stored, &ignored) : -1;
    void *data = NULL;
    *size = stored - sizeof hash;
    if (descriptor >= 0 && *size <= LARGEST_ENTRY)
        data = allocate(*size, 1, &ignored);
    if (data && !(read_at(descriptor, data, *size, 0, path, &ignored) &&
                  read_at(descriptor, &hash, sizeof hash, *size, path, &ignored) &&
                  hash == hash_of(data, *size))) {
        free(data);
        data = NULL;
    }
    if (descriptor >= 0)
        close(descriptor);
    free(path);
    return data;
}

static bool write_entry(const char *path, const void *data, size_t size, bool with_hash)
{
    struct error ignored;
    const uint64_t hash = hash_of(data, size);
    char *folder = path_folder(path, &ignored);
    struct new_file file = {0};
    bool ok = folder && make_folders(folder, &ignored) && new_file_begin(&file, path, &ignored) &&
              write_at(file.descriptor, data, size, 0, path, &ignored) &&
              (!with_hash || write_at(file.descriptor, &hash, sizeof hash, size, path, &ignored)) &&
              rename(file.hidden_path, path) == 0;
    new_file_discard(&file);
    free(folder);
    return ok;
}

void cache_store(const char *kind, const char *key, const void *data, size_t size)
{
    char *path = cache_path(kind, key);
    if (path)
        write_entry(path, data, size, true);
    free(path);
}

void cache_forget(const char *kind, const char *key)
{
    char *path = cache_path(kind, key);
    if (path)
        unlink(path);
    free(path);
}

char *cache_store_text(const char *kind, const char *text)
{
    char *path = cache_path(kind, text);
    if (path && write_entry(path, text, strlen(text), false))
        return path;
    free(path);
    return NULL;
}
