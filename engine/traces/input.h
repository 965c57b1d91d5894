/* From the keys of [input] to an open, checked trace set. */
#pragma once

#include "traces/trace_set.h"

enum direction {
    DIRECTION_UNSET, /* encrypt, unless a model implies otherwise */
    DIRECTION_ENCRYPT,
    DIRECTION_DECRYPT,
};

enum nonfinite_policy {
    NONFINITE_DROP_COLUMN,
    NONFINITE_DROP_TRACE,
    NONFINITE_CLAMP,
    NONFINITE_ERROR,
};

enum flag_setting {
    FLAG_UNSET,
    FLAG_FALSE,
    FLAG_TRUE,
};

enum gap_policy {
    GAPS_ERROR,
    GAPS_SKIP,
};

struct optional_count {
    bool given;
    uint64_t value;
};

struct text_config {
    enum {
        DELIMITER_AUTO,
        DELIMITER_COMMA,
        DELIMITER_SEMICOLON,
        DELIMITER_TAB,
        DELIMITER_SPACE,
    } delimiter;
    enum {
        DECIMAL_AUTO,
        DECIMAL_POINT,
        DECIMAL_COMMA,
    } decimal;
    struct optional_count header_lines;
};

/* Raw binary: a header, then for each trace a prefix, the samples and a suffix. */
struct record_config {
    uint64_t samples;                             /* 0 if the file is not raw */
    struct optional_count header, prefix, suffix; /* in bytes */
};

struct field_source {
    char *name;         /* "plaintext", or the NAME of field.NAME */
    char *setting;      /* "input.plaintext", "input.field.NAME" */
    char *source;       /* as written: a dataset, another file, FILE:DATASET, or hex for the key */
    const char *folder; /* where a relative path starts; NULL for the working folder */
};

struct input_config {
    char *path;    /* already resolved: a file, a folder, a pattern or a list of them */
    char *dataset; /* NULL: find it */
    enum flag_setting transpose;
    enum flag_setting allow_external;
    enum gap_policy gaps;
    char *type; /* of the samples in raw binary or text; NULL if not given */
    struct record_config record;
    struct text_config text;
    struct range traces, samples;
    struct field_source *fields;
    size_t field_count;
    enum direction direction;
    char *where; /* NULL: every trace */
    enum nonfinite_policy nonfinite;
};

struct input {
    struct trace_set *set;
    struct range traces, samples; /* closed, and inside the set */
    uint64_t trace_count;         /* the set's rows, less any that were never written */
    struct input_parts *parts;    /* what the set opens its parts by */

    /* Preprocessing may narrow and thin the samples. Those above are then columns, of which column
     * c is the stored sample c * step. */
    struct range stored_samples;
    uint64_t stored_columns, step;
    enum value_type stored_type;
    bool is_blended;       /* a filter makes each column of several stored samples */
    uint8_t *rejected;     /* a bit for each trace of the set, or NULL */
    json_t *preprocessing; /* the settings of the stages, for what is exported; or NULL */
    uint32_t pairing; /* where the columns are products: a checksum of their windows and means */
};

/* The columns that stand for stored samples of that range, usable or not. */
static inline struct range input_columns_of(const struct input *input, struct range stored)
{
    return (struct range){divide_up(stored.begin, input->step), divide_up(stored.end, input->step)};
}

static inline struct range input_stored_range(const struct input *input, struct range columns)
{
    return (struct range){columns.begin * input->step, (columns.end - 1) * input->step + 1};
}

static inline bool input_rejects(const struct input *input, uint64_t trace)
{
    return input->rejected && input->rejected[trace / 8] >> trace % 8 & 1;
}

/* Clears keep[i] where trace rows.begin + i was rejected. */
void input_drop_rejected(const struct input *input, struct range rows, bool *keep);
/* Fits a range of stored samples as fit_range does, and makes it the usable columns among them. */
bool input_fit_samples(const struct input *input, struct range *samples, const char *setting,
                       struct error *error);

/* Checks all that can be checked without reading the samples: limits, ranges, and that each field
 * has a row per trace. A set without traces opens, with an empty range. `config` must outlive the
 * input. */
bool input_open(struct input *input, const struct input_config *config, struct warnings *warnings,
                struct error *error);
/* The same for a store that is open already, which it takes over, also on failure. */
bool input_adopt(struct input *input, struct trace_set *set, const struct input_config *config,
                 struct warnings *warnings, struct error *error);
void input_close(struct input *input);

/* Whether the job gives a source for this field, which replaces any that is found. */
bool input_names_field(const struct input_config *config, const char *name);

/* Format, shape, type, layout, scale, fields and provenance, as `tracemill info --json` prints. */
json_t *input_describe(const struct input *input);
/* Its list of fields, each with its name, type, width and source. */
json_t *input_describe_fields(const struct input *input);

/* Closes the open end of `wanted`. Refuses, in the name of `setting`, a range that is empty or
 * reaches outside `available`. `what` is "traces" or "samples". */
bool fit_range(struct range *wanted, struct range available, const char *what, const char *setting,
               struct error *error);
