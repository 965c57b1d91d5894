#include "chipwhisperer/installed.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

#define PACKAGES "/lib/python3*/*-packages"

static const struct place {
    const char *variable; /* folders, with colons between */
    const char *pattern;  /* from such a folder to the packages */
} places[] = {
    {"PYTHONPATH", ""},           {"VIRTUAL_ENV", PACKAGES}, {"CONDA_PREFIX", PACKAGES},
    {"HOME", "/.local" PACKAGES}, {"PATH", "/.." PACKAGES},
};

static bool find_below(const char *folder, size_t length, const char *pattern, const char *name,
                       char path[PATH_MAX])
{
    path[0] = '\0';
    for (size_t i = 0; i < length; i++)
        text_append(path, PATH_MAX, "%s%c", strchr("*?[\\", folder[i]) ? "\\" : "", folder[i]);
    text_append(path, PATH_MAX, "%s/chipwhisperer/%s", pattern, name);
    glob_t matches = {0};
    const bool found = glob(path, 0, NULL, &matches) == 0;
    if (found)
        snprintf(path, PATH_MAX, "%s", matches.gl_pathv[0]);
    globfree(&matches);
    return found;
}

bool find_installed_file(const char *name, char path[PATH_MAX])
{
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const char *folder = getenv(places[i].variable);
        while (folder && *folder) {
            const size_t length = strcspn(folder, ":");
            if (length > 0 && find_below(folder, length, places[i].pattern, name, path))
                return true;
            folder += length + (folder[length] == ':');
        }
    }
    return false;
}
