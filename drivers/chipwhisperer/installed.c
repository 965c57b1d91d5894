#include "chipwhisperer/installed.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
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

static bool find_in(const char *packages, const char *name, char path[PATH_MAX])
{
    path[0] = '\0';
    text_append(path, PATH_MAX, "%s/chipwhisperer/%s", packages, name);
    return path_exists(path);
}

/* `pip install -e` leaves the package in its checkout, and names that in a .pth file. */
static bool find_in_checkout(const char *list, const char *name, char path[PATH_MAX])
{
    FILE *file = fopen(list, "re");
    if (!file)
        return false;
    bool found = false;
    for (char line[PATH_MAX]; !found && fgets(line, sizeof line, file);) {
        line[strcspn(line, "\r\n")] = '\0';
        found = line[0] == '/' && find_in(line, name, path);
    }
    fclose(file);
    return found;
}

static bool find_by_pattern(const char *pattern,
                            bool (*find)(const char *match, const char *name, char path[PATH_MAX]),
                            const char *name, char path[PATH_MAX])
{
    glob_t matches = {0};
    const size_t count = glob(pattern, 0, NULL, &matches) == 0 ? matches.gl_pathc : 0;
    bool found = false;
    for (size_t i = 0; !found && i < count; i++)
        found = find(matches.gl_pathv[i], name, path);
    globfree(&matches);
    return found;
}

static bool find_below(const char *folder, size_t length, const struct place *place,
                       const char *name, char path[PATH_MAX])
{
    char pattern[PATH_MAX] = "";
    for (size_t i = 0; i < length; i++)
        text_append(pattern, PATH_MAX, "%s%c", strchr("*?[\\", folder[i]) ? "\\" : "", folder[i]);
    text_append(pattern, PATH_MAX, "%s", place->pattern);
    if (find_by_pattern(pattern, find_in, name, path))
        return true;
    text_append(pattern, PATH_MAX, "/*.pth");
    return find_by_pattern(pattern, find_in_checkout, name, path);
}

bool find_installed_file(const char *name, char path[PATH_MAX])
{
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const char *folder = getenv(places[i].variable);
        while (folder && *folder) {
            const size_t length = strcspn(folder, ":");
            if (length > 0 && find_below(folder, length, &places[i], name, path))
                return true;
            folder += length + (folder[length] == ':');
        }
    }
    return false;
}
