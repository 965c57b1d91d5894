/* Which columns belong together, and what they are called. */
#pragma once

#include "traces/formats/text/table.h"

/* "sample_12", "pt12" or "mask[12]" as a stem and a number. A name that is a number has no stem. */
struct column_name {
    char stem[MAX_COLUMN_NAME + 1];
    bool is_numbered, has_brackets;
    uint64_t number;
};

struct column_name parse_column_name(const char *cell);

bool is_sample_stem(const char *stem);

/* Groups the columns by their names, or without names by what the first row holds. */
bool find_runs(struct table *table, struct cursor *cursor);
/* Makes these columns one run, in place of those that they were in. */
struct column_run *merge_runs(struct table *table, struct range columns);
/* Gives columns such as gain1 and gain2, which are not one array, a run each. */
bool split_short_runs(struct table *table, struct error *error);

/* By its name, or its number from 0. False if there is none. */
bool find_column(const struct table *table, const char *name, uint64_t *column);
/* Appends the names, as "time, ch (2 columns)". */
void append_run_names(const struct table *table, struct error *error);
