#include "traces/parts/path_list.h"

#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/text.h"
#include "traces/formats/format.h"

#define WILDCARDS "*?["
#define MOST_COMMAS_IN_A_NAME 8

bool path_list_add(struct path_list *list, char *path, struct error *error)
{
    if (!path)
        return false;
    bool is_full = (list->count & (list->count - 1)) == 0; /* it doubles at the powers of two */
    char **paths = list->paths;
    if (list->count == MAX_PARTS) {
        error_set(error, ERROR_INPUT, NULL, "%s: a set has at most %d parts; name fewer", path,
                  MAX_PARTS);
        paths = NULL;
    } else if (is_full) {
        paths = reallocate(paths, max_u64(2 * list->count, 1), sizeof *paths, error);
    }
    if (!paths) {
        free(path);
        return false;
    }
    list->paths = paths;
    paths[list->count++] = path;
    return true;
}

void path_list_free(struct path_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->paths[i]);
    free(list->paths);
    *list = (struct path_list){0};
}

char *path_list_text(const struct path_list *list, struct error *error)
{
    size_t size = 1;
    for (size_t i = 0; i < list->count; i++)
        size += strlen(list->paths[i]) + strlen(", ");
    char *text = allocate(size, 1, error);
    char *end = text;
    for (size_t i = 0; text && i < list->count; i++)
        end = stpcpy(stpcpy(end, i ? ", " : ""), list->paths[i]);
    return text;
}

bool names_something(const char *path)
{
    char copy[PATH_MAX] = "";
    text_append(copy, sizeof copy, "%s", path);
    return path_exists(path) || cut_off_member(copy);
}

bool is_pattern(const char *path)
{
    return strpbrk(path, WILDCARDS) && !names_something(path);
}

/* Folders that exist are literal, whatever their names. `escaped` has room for twice the pattern.
 */
static void escape_folders(const char *pattern, char *escaped)
{
    size_t literal = 0;
    for (const char *slash = pattern; (slash = strchr(slash + 1, '/'));) {
        size_t length = (size_t)(slash - pattern);
        *(char *)mempcpy(escaped, pattern, length) = '\0';
        if (!path_exists(escaped))
            break;
        literal = length;
    }
    for (size_t i = 0; pattern[i]; i++) {
        if (pattern[i] == '\\' || (i < literal && strchr(WILDCARDS, pattern[i])))
            *escaped++ = '\\';
        *escaped++ = pattern[i];
    }
    *escaped = '\0';
}

bool path_list_match(struct path_list *matches, const char *pattern, struct error *error)
{
    char *escaped = allocate(2 * strlen(pattern) + 1, 1, error);
    if (!escaped)
        return false;
    escape_folders(pattern, escaped);
    const char *member = strchr(pattern, '\0');
    size_t before = matches->count;
    bool ok = true;
    for (char *end = strchr(escaped, '\0'); ok && end && matches->count == before;) {
        *end = '\0';
        glob_t found = {0};
        ok = glob(escaped, GLOB_NOSORT, NULL, &found) != GLOB_NOSPACE ||
             fail_run(error, "out of memory");
        for (size_t i = 0; ok && i < found.gl_pathc; i++)
            ok = path_list_add(matches, text_format(error, "%s%s", found.gl_pathv[i], member),
                               error);
        globfree(&found);
        end = strrchr(escaped, ':');
        member = memrchr(pattern, ':', (size_t)(member - pattern));
    }
    free(escaped);
    return ok;
}

static char *resolve(const char *folder, const char *text, size_t length, struct error *error)
{
    if (length == 0 || length >= PATH_MAX) {
        error_set(error, ERROR_INPUT, NULL,
                  length ? "the path is over %d bytes; use a shorter one"
                         : "a path is empty; write 1 to %d bytes between two commas",
                  PATH_MAX - 1);
        return NULL;
    }
    const char *home = getenv("HOME");
    if (home && length >= 2 && strncmp(text, "~/", 2) == 0)
        return text_format(error, "%s%.*s", home, (int)length - 1, text + 1);
    char path[PATH_MAX];
    *(char *)mempcpy(path, text, length) = '\0';
    return strcmp(path, ".") == 0 ? text_copy(folder, error) : path_join(folder, path, error);
}

/* Whether this much of the text ends in a name that exists, or reaches into a folder that does. */
static bool has_comma_in_name(const char *folder, const char *text, size_t length)
{
    struct error ignored;
    char *path = resolve(folder, text, length, &ignored);
    if (!path)
        return false;
    const char *member = cut_off_member(path);
    char *comma = strrchr(path, ',');
    char *slash = comma ? strchr(comma, '/') : NULL;
    if (slash)
        *slash = '\0';
    bool found = path_exists(path) && !(member && strchr(member, ','));
    free(path);
    return found;
}

static size_t item_length(const char *folder, const char *text)
{
    size_t shortest = strcspn(text, ",");
    size_t length = shortest;
    size_t best = shortest;
    for (unsigned commas = 0; text[length] && commas < MOST_COMMAS_IN_A_NAME; commas++) {
        length += 1 + strcspn(text + length + 1, ",");
        if (has_comma_in_name(folder, text, length))
            best = length;
    }
    return best;
}

bool path_list_split(struct path_list *items, const char *folder, const char *text,
                     struct error *error)
{
    do {
        size_t length = item_length(folder, text);
        const char *next = text + length;
        while (*next && length && strchr(" \t", text[length - 1]))
            length--;
        if (!path_list_add(items, resolve(folder, text, length, error), error))
            return false;
        text = *next ? next + 1 + strspn(next + 1, " \t") : next;
    } while (*text);
    return true;
}

bool path_list_names_files(const struct path_list *items)
{
    for (size_t i = 0; i < items->count; i++) {
        const char *path = items->paths[i];
        if (strchr(path, '*') || names_something(path))
            return true;
        struct path_list matches = {0};
        struct error ignored;
        bool any = is_pattern(path) && path_list_match(&matches, path, &ignored) && matches.count;
        path_list_free(&matches);
        if (any)
            return true;
    }
    return false;
}
