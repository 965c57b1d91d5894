/* What a served folder holds, for finding traces and jobs. */
#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/fence.h"
#include "base/files.h"
#include "service/places.h"

#define MAX_ENTRIES 2000

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* NULL for a link that leads outside. */
static json_t *describe_entry(const char *folder, const char *name)
{
    struct error ignored;
    struct stat status;
    char *path = path_join(folder, name, &ignored);
    json_t *entry = NULL;
    if (path && fence_holds(path) && stat(path, &status) == 0)
        entry = json_pack("{so sb sI ss}", "name", json_text(name), "is_folder",
                          S_ISDIR(status.st_mode), "bytes", (json_int_t)status.st_size, "modified",
                          clock_timestamp_of((uint64_t)status.st_mtime).text);
    free(path);
    return entry;
}

bool do_list_files(struct call *call, struct error *error)
{
    char *folder = place_resolve(call, call_text(call, "folder"), true, error);
    if (!folder)
        return false;
    struct dirent **found = NULL;
    const int count = scandir(folder, &found, is_visible, versionsort);
    bool ok = count >= 0 || fail_errno(error, ERROR_INPUT, "%s: cannot list it", folder);
    json_t *entries = json_array();
    for (int i = 0; i < count; i++) {
        if (i < MAX_ENTRIES)
            json_array_append_new(entries, describe_entry(folder, found[i]->d_name));
        free(found[i]);
    }
    ok = ok && call_answer(call,
                           json_pack("{so sO si}", "folder", json_text(folder), "entries", entries,
                                     "left_out", count > MAX_ENTRIES ? count - MAX_ENTRIES : 0),
                           error);
    json_decref(entries);
    free(found);
    free(folder);
    return ok;
}
