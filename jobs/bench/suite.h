/* The benchmark: every case in turn, and the document that records the run. */
#pragma once

#include <jansson.h>

#include "base/monitor.h"
#include "base/names.h"

#define SUITE_REPEATS 7

struct suite_options {
    bool quick;
    size_t repeats;
    struct names only; /* the starts of the cases' names; none for all */
    const char *data;  /* a folder in which the data is kept; NULL for a passing one */
    json_t *devices;   /* as `tracemill devices` describes them */
    void (*show)(const json_t *record);
};

/* Whether it measures all that is published, in the way that the docs describe. */
static inline bool suite_is_complete(const struct suite_options *options)
{
    return !options->quick && !options->only.count && options->repeats >= SUITE_REPEATS;
}

/* A new list of the cases that would run, each with "case", "group", "title" and "backend". */
json_t *suite_list(const struct suite_options *options, struct error *error);
/* A new document. A case that fails is in it, and is no error. */
json_t *suite_run(const struct suite_options *options, struct monitor *monitor,
                  struct error *error);
/* Reads such a document. */
json_t *suite_read(const char *path, struct error *error);
/* Writes it into a folder under its date, and returns the path, to free(). */
char *suite_save(const json_t *run, const char *folder, struct error *error);
