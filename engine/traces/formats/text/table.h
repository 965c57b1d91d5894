/* A table of text, and the steps by which it becomes arrays. */
#pragma once

#include "traces/formats/format.h"
#include "traces/formats/text/cells.h"

#define MAX_COLUMN_NAME 127
#define MAX_RUNS (MAX_FIELDS + 1)

enum coding {
    CODING_NONE, /* it holds text, or nothing */
    CODING_NUMBERS,
    CODING_HEX,
};

/* Neighbouring columns that make one array. */
struct column_run {
    char name[MAX_COLUMN_NAME + 1]; /* as in the file, less any number; or column_N */
    uint64_t first, count;
    bool is_numbered, has_brackets; /* mask_0 or mask[0] */
    bool starts_as_hex;
    bool is_samples;
    const char *field; /* what the caller takes it for; NULL if nothing depends on that */

    /* What the scan makes of it. */
    enum coding coding;
    enum value_type type;
    uint64_t width;
    char *fault; /* why it has no coding; NULL if it is all empty */
};

/* The places of every step-th row. The step doubles as needed, which bounds the memory. */
struct row_index {
    struct text_place *places;
    size_t count;
    uint64_t step;
};

struct table {
    unsigned users;
    struct text_file file;
    struct text_config config;
    char decimal;
    struct text_place data, names; /* the line of the names is 0 if there are none */
    uint64_t columns, rows;
    struct column_run *runs; /* from left to right */
    size_t run_count;
    struct row_index index;
};

/* Finds the dialect, the header and the runs. The caller marks the runs, and then scans. */
struct table *table_open(const struct location *location, struct error *error);
/* Reads every cell once, so that no later read can find a fault. `type` may be NULL. */
bool table_scan(struct table *table, const char *type, bool is_part, struct error *error);
/* Keeps the table for as long as it needs it. */
struct array *table_array(struct table *table, const struct column_run *run, struct error *error);
void table_release(struct table *table);
