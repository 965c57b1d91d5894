#include "spec/paths.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/text.h"
#include "traces/formats/format.h"
#include "traces/parts/series.h"
#include "traces/sliced.h"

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

static bool split_source(struct path_list *items, const char *folder, const char *source)
{
    struct error ignored;
    const char *slice = find_slice(source);
    char *text = strndup(source, slice ? (size_t)(slice - source) : SIZE_MAX);
    bool ok = text && path_list_split(items, folder, text, &ignored);
    free(text);
    return ok;
}

/* Also where `file` does not exist yet, and would then match. */
static bool matches_pattern(const char *pattern, const char *file)
{
    struct error ignored;
    char *whole = path_absolute(pattern, &ignored);
    char *absolute = path_absolute(file, &ignored);
    bool matches = whole && absolute && fnmatch(whole, absolute, FNM_PATHNAME | FNM_PERIOD) == 0;
    free(whole);
    free(absolute);
    return matches;
}

/* Cuts the members off the paths as it goes. */
static bool any_reads_file(const struct path_list *list, const char *file)
{
    for (size_t i = 0; i < list->count; i++) {
        char *path = list->paths[i];
        for (char *end = strchr(path, '\0'); end; end = strrchr(path, ':')) {
            *end = '\0';
            if (is_same_place(path, file) || (is_pattern(path) && matches_pattern(path, file)))
                return true;
        }
    }
    return false;
}

bool source_reads_file(const char *folder, const char *source, const char *file)
{
    struct error ignored;
    struct warnings unheard = {0};
    struct path_list items = {0};
    struct path_list parts = {0};
    if (split_source(&items, folder, source) && path_exists(file))
        list_parts(&parts, &items, GAPS_SKIP, &unheard, &ignored);
    /* A file that is yet to be written may have a comma in its name. */
    path_list_add(&items, path_join(folder, source, &ignored), &ignored);
    bool reads = any_reads_file(&items, file) || any_reads_file(&parts, file);
    path_list_free(&parts);
    path_list_free(&items);
    warnings_free(&unheard);
    return reads;
}

bool source_is_several(const char *source, const char *file)
{
    struct path_list items = {0};
    bool several = !is_same_place(source, file) && split_source(&items, ".", source) &&
                   (items.count > 1 || is_pattern(items.paths[0]));
    path_list_free(&items);
    return several;
}

static char *item_absolute(char *path, struct error *error)
{
    const char *member = cut_off_member(path);
    char *file = path_absolute(path, error);
    char *absolute =
        file ? text_format(error, "%s%s%s", file, member ? ":" : "", member ? member : "") : NULL;
    free(file);
    return absolute;
}

char *list_absolute(struct path_list *items, struct error *error)
{
    struct path_list absolute = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < items->count; i++)
        ok = path_list_add(&absolute, item_absolute(items->paths[i], error), error);
    char *text = ok ? path_list_text(&absolute, error) : NULL;
    path_list_free(&absolute);
    return text;
}

char *source_absolute(const char *folder, const char *source)
{
    struct error ignored;
    struct path_list items = {0};
    const char *slice = find_slice(source);
    char *files = split_source(&items, folder, source) && path_list_names_files(&items)
                      ? list_absolute(&items, &ignored)
                      : NULL;
    char *absolute = files ? text_format(&ignored, "%s%s", files, slice ? slice : "") : NULL;
    free(files);
    path_list_free(&items);
    return absolute;
}
