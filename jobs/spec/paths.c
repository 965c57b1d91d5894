#include "spec/paths.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/text.h"
#include "traces/formats/format.h"

char *path_resolve(const char *folder, const char *path, struct error *error)
{
    if (strlen(path) >= PATH_MAX) {
        error_set(error, ERROR_INPUT, NULL, "the path is over %d bytes; use a shorter one",
                  PATH_MAX - 1);
        return NULL;
    }
    const char *home = getenv("HOME");
    if (home && strncmp(path, "~/", 2) == 0)
        return text_format(error, "%s%s", home, path + 1);
    return strcmp(path, ".") == 0 ? text_copy(folder, error) : path_join(folder, path, error);
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Takes over `folder`, which is absolute, and goes one part further. */
static char *step(char *folder, const char *part, struct error *error)
{
    char *real = realpath(folder, NULL);
    const char *start = real ? real : folder;
    char *next =
        strcmp(part, "..") == 0 ? path_folder(start, error) : path_resolve(start, part, error);
    free(real);
    free(folder);
    return next;
}

char *path_absolute(const char *path, struct error *error)
{
    char *absolute = realpath(path[0] == '/' ? "/" : ".", NULL);
    if (!absolute) {
        error_set_errno(error, ERROR_INPUT, "%s: cannot find the working folder", path);
        return NULL;
    }
    char *parts = text_copy(path, error);
    if (!parts) {
        free(absolute);
        return NULL;
    }
    char *rest = NULL;
    for (char *part = strtok_r(parts, "/", &rest); part && absolute;
         part = strtok_r(NULL, "/", &rest))
        absolute = step(absolute, part, error);
    free(parts);
    return absolute;
}

bool is_same_place(const char *a, const char *b)
{
    if (path_exists(a) || path_exists(b))
        return is_same_file(a, b);
    struct error ignored;
    char *first = path_absolute(a, &ignored);
    char *second = path_absolute(b, &ignored);
    bool same = first && second && strcmp(first, second) == 0;
    free(first);
    free(second);
    return same;
}

bool source_reads_file(const char *folder, const char *source, const char *file)
{
    struct error ignored;
    char *path = path_join(folder, source, &ignored);
    bool reads = false;
    for (char *end = path ? strchr(path, '\0') : NULL; end && !reads; end = strrchr(path, ':')) {
        *end = '\0';
        reads = is_same_place(path, file);
    }
    free(path);
    return reads;
}

char *source_absolute(const char *folder, const char *source)
{
    struct error ignored;
    char *path = path_join(folder, source, &ignored);
    const char *member = path ? cut_off_member(path) : NULL;
    char *file = path && names_a_file(path) ? path_absolute(path, &ignored) : NULL;
    char *absolute =
        file ? text_format(&ignored, "%s%s%s", file, member ? ":" : "", member ? member : "")
             : NULL;
    free(file);
    free(path);
    return absolute;
}
