#include "base/fence.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/text.h"

static const struct names *fence;

void fence_put_up(const struct names *folders)
{
    fence = folders;
}

static bool is_below(const char *folder, const char *path)
{
    const size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 &&
           (length == 1 || path[length] == '/' || path[length] == '\0');
}

/* Where a missing folder's parent is, nobody can say yet. A link to nothing has no real path. */
static bool find_real_start(const char *path, char real[PATH_MAX])
{
    if (realpath(path, real))
        return true;
    struct error ignored;
    char *nearest = path_nearest_existing(path, &ignored);
    const char *missing =
        nearest && text_starts_with(path, nearest) ? path + strlen(nearest) : path;
    const bool found = nearest && !strstr(missing, "../") && !text_ends_with(missing, "/..") &&
                       realpath(nearest, real);
    free(nearest);
    return found;
}

bool fence_holds(const char *path)
{
    char real[PATH_MAX];
    if (!fence)
        return true;
    if (!find_real_start(path, real))
        return false;
    for (size_t i = 0; i < fence->count; i++) {
        if (is_below(fence->items[i], real))
            return true;
    }
    return false;
}

bool fence_check(const char *path, struct error *error)
{
    return fence_holds(path) ||
           fail_input(error,
                      "%.1000s: this is outside the folders that are served; name its folder when "
                      "starting the server",
                      path);
}
