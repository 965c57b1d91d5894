/* Text: CSV with a trace in each row or in a column, and lists of hex. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "traces/field.h"
#include "traces/formats/text/columns.h"
#include "traces/formats/text/samples.h"
#include "traces/formats/usual_names.h"
#include "traces/transposed.h"

static bool recognise(const struct file_start *file)
{
    struct text_encoding encoding = detect_encoding(file->bytes);
    size_t size = min_u64(file->size, sizeof file->bytes);
    for (size_t at = encoding.mark_bytes; at + encoding.unit <= size; at += encoding.unit) {
        int character = decode_unit(file->bytes + at, &encoding);
        if (character < ' ' && (!character || !strchr("\t\n\r\x1a", character)))
            return false;
    }
    return file->size && memcmp(file->bytes, GIT_LFS_MAGIC, strlen(GIT_LFS_MAGIC)) != 0 &&
           memcmp(file->bytes, MATLAB_BANNER, strlen(MATLAB_BANNER)) != 0;
}

/* Of several columns with usual names for one field, the surest has it. */
static void assign_fields(struct table *table, enum direction direction)
{
    for (size_t i = 0; i < table->run_count; i++) {
        struct usual_field usual = usual_field_for(table->runs[i].name, direction);
        for (size_t j = 0; usual.field && j < table->run_count; j++) {
            struct usual_field other = usual_field_for(table->runs[j].name, direction);
            if (other.field && strcmp(other.field, usual.field) == 0 && other.rank < usual.rank)
                usual.field = NULL;
        }
        table->runs[i].field = table->runs[i].is_samples ? NULL : usual.field;
    }
}

static bool add_field(struct trace_set *set, struct table *table, const struct column_run *run,
                      struct warnings *warnings, struct error *error)
{
    const char *name = run->field ? run->field : run->name;
    if (run->fault && field_name_is_cipher_data(name))
        return fail_input(error, "%s", run->fault);
    if (run->fault)
        return warnings_add(warnings, error, "%s is left out as a field: %s", name, run->fault);
    if (run->coding == CODING_NONE)
        return true;
    if (run->width > MAX_FIELD_WIDTH)
        return warnings_add(warnings, error, "%s: %s is left out as a field, at over %d columns",
                            set->path, name, MAX_FIELD_WIDTH);
    struct array *values = table_array(table, run, error);
    return values && trace_set_put_field(set, name, values, error);
}

static json_t *describe_choices(const struct table *table, const struct column_run *samples,
                                bool in_columns)
{
    char delimiter[] = {table->file.delimiter, '\0'};
    char columns[64] = "";
    text_append(columns, sizeof columns, "%" PRIu64 ":%" PRIu64, samples->first,
                samples->first + samples->count);
    return json_pack("{s:s, s:s, s:I, s:s, s:s}", "delimiter",
                     !*delimiter          ? "none"
                     : *delimiter == '\t' ? "tab"
                     : *delimiter == ' '  ? "space"
                                          : delimiter,
                     "decimal", table->decimal == '.' ? "point" : "comma", "header_lines",
                     (json_int_t)table->data.line - 1, "sample_columns", columns, "each_trace",
                     in_columns ? "a column" : "a row");
}

static bool fill_set(struct trace_set *set, struct table *table, const struct location *location,
                     struct warnings *warnings, struct error *error)
{
    const struct input_config *config = location->config;
    bool in_columns = false;
    if (!choose_samples(table, location, &in_columns, warnings, error) ||
        !split_short_runs(table, error))
        return false;
    assign_fields(table, config->direction);
    if (!table_scan(table, config->type, location->is_part, error))
        return false;
    bool transposed = config->transpose == FLAG_TRUE;
    for (size_t i = 0; i < table->run_count; i++) {
        const struct column_run *run = &table->runs[i];
        if (run->is_samples) {
            set->traces = table_array(table, run, error);
            if (in_columns && !transposed)
                set->traces = transpose_array(set->traces, error);
            set->provenance = describe_choices(table, run, in_columns || transposed);
            if (!set->traces)
                return false;
        } else if (!transposed && !input_names_field(config, run->field ? run->field : run->name) &&
                   !add_field(set, table, run, warnings, error)) {
            return false;
        }
    }
    return true;
}

static struct trace_set *open_set(const struct location *location, enum direction direction,
                                  struct warnings *warnings, struct error *error)
{
    (void)direction;
    struct table *table = table_open(location, error);
    struct trace_set *set = table ? trace_set_create(location->path, "csv", error) : NULL;
    bool ok = set && fill_set(set, table, location, warnings, error);
    table_release(table);
    if (ok)
        return set;
    trace_set_close(set);
    return NULL;
}

static struct column_run *find_member(struct table *table, const char *member)
{
    for (size_t i = 0; i < table->run_count; i++) {
        if (strcasecmp(table->runs[i].name, member) == 0)
            return &table->runs[i];
    }
    uint64_t column = 0;
    return find_column(table, member, &column)
               ? merge_runs(table, (struct range){column, column + 1})
               : NULL;
}

static bool is_wanted(const struct table *table, const struct column_run *run, const char *field,
                      unsigned rule)
{
    switch (rule) {
    case 0:
        return run->field ? strcmp(run->field, field) == 0 : strcasecmp(run->name, field) == 0;
    case 1:
        return table->run_count == 1;
    case 2:
        return run->starts_as_hex && !run->field;
    default:
        return run->is_numbered && !run->field && (run->count > 1 || !table->names.line);
    }
}

/* The first rule that any run meets decides, if only one does. */
static struct column_run *find_field(struct table *table, const char *field)
{
    struct column_run *found = NULL;
    for (unsigned rule = 0; !found && rule < 4; rule++) {
        for (size_t i = 0; i < table->run_count; i++) {
            if (!is_wanted(table, &table->runs[i], field, rule))
                continue;
            if (found)
                return NULL;
            found = &table->runs[i];
        }
    }
    return found;
}

static struct array *open_run(struct table *table, const struct location *location,
                              struct error *error)
{
    const char *field = strrchr(location->setting, '.') + 1;
    assign_fields(table, location->direction);
    struct column_run *run =
        location->member ? find_member(table, location->member) : find_field(table, field);
    if (!run) {
        if (location->member)
            error_set(error, ERROR_INPUT, NULL, "%s: no dataset or column '%s'; it holds ",
                      location->path, location->member);
        else
            error_set(error, ERROR_INPUT, NULL,
                      "%s: cannot tell which column is the %s; name it in %s, as FILE:COLUMN, "
                      "from ",
                      location->path, field, location->setting);
        append_run_names(table, error);
        return NULL;
    }
    table->runs[0] = *run;
    table->run_count = 1;
    run = table->runs;
    run->field = field;
    if (!table_scan(table, NULL, location->is_part, error))
        return NULL;
    if (run->coding != CODING_NONE)
        return table_array(table, run, error);
    if (run->fault)
        error_set(error, ERROR_INPUT, NULL, "%s", run->fault);
    else
        error_set(error, ERROR_INPUT, NULL, "%s: the column %s is empty; name another",
                  location->path, run->name);
    return NULL;
}

static struct array *open_array(const struct location *location, struct error *error)
{
    struct table *table = table_open(location, error);
    struct array *array = table ? open_run(table, location, error) : NULL;
    table_release(table);
    return array;
}

const struct format text_table_format = {recognise, open_set, open_array};
