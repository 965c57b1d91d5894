#include "analyses/cpa/table_file.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text_file.h"
#include "traces/formats/format.h"

#define FULL_TABLE ((size_t)CLASSES * CLASSES)
#define LARGEST_TEXT (8 * MIB)
#define SEPARATORS " \t,;[]{}()\"'"
#define SHAPES "give 256 values, by text ^ guess, or 256 rows of 256, by text and then guess"

static bool read_npy(struct model_table *table, const char *path, struct error *error)
{
    const struct location location = {.path = path};
    struct array *array = npy_format.open_array(&location, error);
    if (!array)
        return false;
    const uint64_t count = array->rows * array->columns;
    table->is_full = array->rows == CLASSES && array->columns == CLASSES;
    struct read_scratch scratch = {0};
    void *stored = NULL;
    const bool is_list = array->rows == 1 || array->columns == 1 || array->rows == array->columns;
    bool ok = table->is_full || (count == CLASSES && is_list) ||
              fail_input(error, "%s: its shape is %" PRIu64 " x %" PRIu64 "; " SHAPES, path,
                         array->rows, array->columns);
    if (ok)
        stored = allocate(count, value_size(array->type), error);
    ok = stored && array_read(array, (struct range){0, array->rows},
                              (struct range){0, array->columns}, stored, &scratch, error);
    for (size_t i = 0; ok && i < count; i++)
        table->values[i] = value_at(stored, array->type, i);
    free(stored);
    read_scratch_free(&scratch);
    array_close(array);
    return ok;
}

/* Adds one line's numbers, counting also those for which there is no room. */
static bool read_line(char *line, double *values, size_t *count, struct error *error)
{
    line[strcspn(line, "#")] = '\0';
    char *rest = NULL;
    for (char *word = strtok_r(line, SEPARATORS, &rest); word;
         word = strtok_r(NULL, SEPARATORS, &rest)) {
        char *end = NULL;
        double value = strtod(word, &end);
        if (*end)
            return fail_input(error,
                              "\"%.40s\" is no number; write 3, 0.5 or 0x1f, and put # before a "
                              "comment",
                              word);
        if (*count < FULL_TABLE)
            values[*count] = value;
        ++*count;
    }
    return true;
}

static bool read_text(struct model_table *table, const char *path, struct error *error)
{
    char *text = read_text_file(path, LARGEST_TEXT, error);
    if (!text)
        return false;
    size_t count = 0;
    size_t odd_line = 0; /* the first that is no row of a full table */
    bool ok = true;
    char *rest = strncmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text;
    for (size_t number = 1; ok && rest; number++) {
        size_t before = count;
        ok = read_line(strsep(&rest, "\n"), table->values, &count, error);
        if (!ok)
            error_prefix(error, "%s:%zu", path, number);
        if (!odd_line && count != before && count - before != CLASSES)
            odd_line = number;
    }
    free(text);
    table->is_full = count == FULL_TABLE;
    if (ok && table->is_full && odd_line)
        return fail_input(error, "%s:%zu: this line does not hold 256 values; " SHAPES, path,
                          odd_line);
    return ok && (table->is_full || count == CLASSES ||
                  fail_input(error, "%s: it holds %zu values; " SHAPES, path, count));
}

/* By a power of two, so that whole values stay exact. */
static bool normalise(struct model_table *table, const char *path, struct error *error)
{
    const size_t count = table->is_full ? FULL_TABLE : CLASSES;
    double min = INFINITY;
    double max = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(table->values[i]))
            return fail_input(error, "%s: value %zu is not finite; correct it", path, i);
        min = fmin(min, table->values[i]);
        max = fmax(max, table->values[i]);
    }
    if (min == max)
        return fail_input(error, "%s: every value is %g, which predicts nothing; correct it", path,
                          min);
    int exponent;
    frexp(fmax(fabs(min), fabs(max)), &exponent);
    for (size_t i = 0; i < count; i++)
        table->values[i] = ldexp(table->values[i], -exponent) - ldexp(min, -exponent);
    return true;
}

bool model_table_read(struct model_table *table, const char *path, struct error *error)
{
    static const char npy_magic[] = "\x93NUMPY";
    char start[sizeof npy_magic] = "";
    uint64_t size = 0;
    int descriptor = open_input_file(path, &size, error);
    if (descriptor < 0)
        return false;
    bool ok = read_at(descriptor, start, min_u64(size, sizeof start - 1), 0, path, error);
    close(descriptor);
    table->values = ok ? allocate(FULL_TABLE, sizeof *table->values, error) : NULL;
    return table->values && (strcmp(start, npy_magic) ? read_text : read_npy)(table, path, error) &&
           normalise(table, path, error);
}
