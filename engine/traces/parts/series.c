#include "traces/parts/series.h"

#include <ctype.h>
#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "traces/formats/format.h"

#define DIGITS "0123456789"
#define MAX_NUMBER_DIGITS 18

/* The dot comes first, so that "t.mat" is before "t (2).mat". */
static int rank_of(char letter)
{
    return letter == '.' ? 1 : 2 * tolower((unsigned char)letter);
}

static int compare_naturally(const void *first, const void *second)
{
    const char *a = *(char *const *)first;
    const char *b = *(char *const *)second;
    while (*a || *b) {
        if (!isdigit((unsigned char)*a) || !isdigit((unsigned char)*b)) {
            if (rank_of(*a) != rank_of(*b))
                return rank_of(*a) - rank_of(*b);
            a++, b++;
            continue;
        }
        a += strspn(a, "0");
        b += strspn(b, "0");
        size_t length = strspn(a, DIGITS);
        if (length != strspn(b, DIGITS))
            return length < strspn(b, DIGITS) ? -1 : 1;
        int order = memcmp(a, b, length);
        if (order != 0)
            return order;
        a += length, b += length;
    }
    return strcmp(*(char *const *)first, *(char *const *)second);
}

/* The two numbers, if the paths differ in one number and in nothing else. */
static bool find_numbers(const char *a, const char *b, struct range *numbers)
{
    size_t at = 0;
    while (a[at] && a[at] == b[at])
        at++;
    while (at && isdigit((unsigned char)a[at - 1]))
        at--;
    size_t a_digits = strspn(a + at, DIGITS);
    size_t b_digits = strspn(b + at, DIGITS);
    *numbers = (struct range){strtoull(a + at, NULL, 10), strtoull(b + at, NULL, 10)};
    return a_digits && b_digits && b_digits <= MAX_NUMBER_DIGITS && !range_is_empty(*numbers) &&
           strcmp(a + at + a_digits, b + at + b_digits) == 0;
}

/* Parts are numbered 0, 1, 2 or by their first trace, as 0, 500, 1000. */
static uint64_t numbering_step(char *const *paths, size_t count)
{
    uint64_t step = 0;
    for (size_t i = 1; i < count; i++) {
        struct range numbers;
        uint64_t other = find_numbers(paths[i - 1], paths[i], &numbers) ? range_length(numbers) : 0;
        while (other) {
            uint64_t rest = step % other;
            step = other;
            other = rest;
        }
    }
    return step >= 10 && (count > 2 || step % 10 == 0) ? step : 1;
}

static bool check_numbering(char *const *paths, size_t count, enum gap_policy gaps,
                            struct warnings *warnings, struct error *error)
{
    uint64_t step = numbering_step(paths, count);
    uint64_t missing = 0;
    size_t after_gap = 0;
    for (size_t i = count; i-- > 1;) {
        struct range numbers;
        if (!find_numbers(paths[i - 1], paths[i], &numbers))
            continue;
        if (range_length(numbers) > step) {
            missing += min_u64(range_length(numbers) / step - 1, UINT32_MAX);
            after_gap = i;
        }
        uint64_t earlier = numbers.begin / step;
        if (i == 1 && earlier > 1 && earlier <= count &&
            !warnings_add(warnings, error,
                          "the numbering starts only at %s; check that no "
                          "earlier part is missing",
                          paths[0]))
            return false;
    }
    if (!missing)
        return true;
    /* Numbers that are mostly gaps are more likely times of day than a count. */
    if (gaps == GAPS_ERROR && missing <= count)
        return fail_input(error,
                          "a part is missing between %s and %s (%" PRIu64
                          " in all); restore it, or set input.gaps = skip",
                          paths[after_gap - 1], paths[after_gap], missing);
    return warnings_add(warnings, error,
                        "the numbering has gaps, the first between %s and %s; the %zu parts that "
                        "are there are joined",
                        paths[after_gap - 1], paths[after_gap], count);
}

struct family {
    char pattern[NAME_MAX + 1];
};

/* The name with * for its numbers, and without the " (2)" that marks a later file. */
static struct family family_of(const char *path)
{
    struct family family = {""};
    const char *name = strrchr(path, '/');
    size_t length = 0;
    for (name = name ? name + 1 : path; *name && length < NAME_MAX;) {
        size_t number = strspn(name, DIGITS);
        size_t marked = strncmp(name, " (", 2) == 0 ? 2 + strspn(name + 2, DIGITS) : 0;
        if (marked > 2 && name[marked] == ')')
            number = marked + 1;
        if (!number)
            family.pattern[length++] = *name++;
        else if (!length || family.pattern[length - 1] != '*')
            family.pattern[length++] = '*';
        name += number;
    }
    return family;
}

static int compare_families(const void *first, const void *second)
{
    return strcmp(family_of(*(char *const *)first).pattern,
                  family_of(*(char *const *)second).pattern);
}

static bool list_files(struct path_list *files, const char *folder, struct error *error)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return fail_errno(error, ERROR_INPUT, "%s: cannot list the folder", folder);
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(listing));) {
        if (entry->d_name[0] != '.' && entry->d_type != DT_DIR)
            ok = path_list_add(files, path_join(folder, entry->d_name, error), error);
    }
    closedir(listing);
    if (files->count)
        qsort(files->paths, files->count, sizeof *files->paths, compare_families);
    return ok;
}

/* The only numbered family, or else the only one with several files. */
static bool find_series(const struct path_list *files, const char *folder, struct range *series,
                        struct error *error)
{
    size_t numbered = 0;
    size_t several = 0;
    char listed[512] = "";
    for (size_t begin = 0, end = 0; begin < files->count; begin = end) {
        while (end < files->count &&
               compare_families(files->paths + begin, files->paths + end) == 0)
            end++;
        struct family family = family_of(files->paths[begin]);
        text_append(listed, sizeof listed, "%s%s (%zu)", begin ? ", " : "", family.pattern,
                    end - begin);
        if (!strchr(family.pattern, '*'))
            continue;
        if (end - begin > range_length(*series))
            *series = (struct range){begin, end};
        numbered++;
        several += end - begin > 1;
    }
    return several == 1 || numbered == 1 ||
           fail_input(error,
                      "%s: this folder is no project and not one numbered series of files (it "
                      "holds %s); name a file, or a pattern with *",
                      folder, files->count ? listed : "no files");
}

static bool add_folder(struct path_list *parts, const char *folder, const char *member,
                       struct warnings *warnings, struct error *error)
{
    struct path_list files = {0};
    struct range series = {0, 0};
    bool ok = list_files(&files, folder, error) && find_series(&files, folder, &series, error);
    const char *extension = ok && files.count ? strrchr(files.paths[series.begin], '.') : NULL;
    const char *stray = NULL;
    for (size_t i = 0; ok && i < files.count; i++) {
        const char *path = files.paths[i];
        const char *own_extension = strrchr(path, '.');
        if (range_contains(series, i))
            ok = path_list_add(
                parts, text_format(error, "%s%s%s", path, member ? ":" : "", member ? member : ""),
                error);
        else if (extension && own_extension && strcasecmp(extension, own_extension) == 0)
            stray = path;
    }
    if (ok && stray)
        ok = warnings_add(warnings, error, "%s is left out, since the series in its folder is %s",
                          stray, family_of(files.paths[series.begin]).pattern);
    path_list_free(&files);
    return ok;
}

static bool is_plain_folder(const char *path)
{
    struct error ignored;
    return access(path, F_OK) == 0 && !names_a_file(path) &&
           !format_of(&(struct location){.path = path}, &ignored);
}

static bool add_item(struct path_list *parts, const char *item, struct warnings *warnings,
                     struct error *error)
{
    size_t before = parts->count;
    if (is_pattern(item))
        return path_list_match(parts, item, error) &&
               (parts->count > before ||
                fail_input(error, "%s: no file matches this pattern; check the path", item));
    char *path = text_copy(item, error);
    if (!path)
        return false;
    const char *member = cut_off_member(path);
    bool ok = is_plain_folder(path) ? add_folder(parts, path, member, warnings, error)
                                    : path_list_add(parts, text_copy(item, error), error);
    free(path);
    return ok;
}

static bool warn_of_repeats(const struct path_list *parts, struct warnings *warnings,
                            struct error *error)
{
    char **sorted = allocate(parts->count, sizeof *sorted, error);
    if (!sorted)
        return false;
    memcpy(sorted, parts->paths, parts->count * sizeof *sorted);
    qsort(sorted, parts->count, sizeof *sorted, compare_naturally);
    size_t i = 1;
    while (i < parts->count && strcmp(sorted[i - 1], sorted[i]) != 0)
        i++;
    bool ok =
        i >= parts->count ||
        warnings_add(warnings, error, "%s is named twice, and its rows count twice", sorted[i]);
    free(sorted);
    return ok;
}

bool list_parts(struct path_list *parts, const struct path_list *items, enum gap_policy gaps,
                struct warnings *warnings, struct error *error)
{
    for (size_t i = 0; i < items->count; i++) {
        size_t first = parts->count;
        if (!add_item(parts, items->paths[i], warnings, error))
            return false;
        size_t count = parts->count - first;
        qsort(parts->paths + first, count, sizeof *parts->paths, compare_naturally);
        if (!check_numbering(parts->paths + first, count, gaps, warnings, error))
            return false;
    }
    return items->count <= 1 || warn_of_repeats(parts, warnings, error);
}
