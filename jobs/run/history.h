/* The record of past runs: a line of JSON for each, in history.jsonl of the state folder. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* A new object with what people compare of each section: its verdict, key, rank and the like. */
json_t *result_headlines(const json_t *result);

/* Adds the record of a result. With `unless_there`, looks for its "run" first. */
bool history_append(const json_t *result, bool unless_there, struct error *error);

struct history_filter {
    const char *name, *status, *backend; /* NULL: any. The name may be a pattern */
    const char *since;                   /* the start of a time in UTC, as 2026-01-31 */
    size_t last;                         /* 0: all */
    const char *ticket;                  /* NULL: any */
};

/* A new list, oldest first. Each record gets "result": where its result.json is now, or null. */
json_t *history_read(const struct history_filter *filter, struct warnings *warnings,
                     struct error *error);
