/* Writing a trace set to a new file, in the format that its extension names. */
#pragma once

#include "base/monitor.h"
#include "base/names.h"
#include "traces/input.h"

#define EXPORT_MEMORY (128 * MIB)

/* In the order of compression_names, after the default. */
enum export_compression {
    EXPORT_USUAL_COMPRESSION,
    EXPORT_UNCOMPRESSED,
    EXPORT_DEFLATE,
    EXPORT_SHUFFLE_DEFLATE,
};

struct export_config {
    const char *name; /* the section, for errors: "export", "export.small" */
    char *path;
    struct range traces, samples; /* within the input's */
    char *where;                  /* NULL: every trace of the input */
    enum export_compression compression;
    enum flag_setting raw;
    /* A file that has the name already is replaced, or refused, or else kept under another. */
    enum flag_setting overwrite;
    bool refuses_existing;
};

struct export_request {
    const struct export_config *config;
    const struct input_config *input_config;
    const struct input *input;
    unsigned threads;
    uint64_t memory; /* for the whole process; 0, or anything more, means EXPORT_MEMORY */
};

/* Refuses an unknown extension, and a setting that has no effect on the format. */
bool export_check_config(const struct export_config *config, struct error *error);

/* Adds the files that it writes whatever the input: in a set, those of further fields are not. */
bool export_list_files(const struct export_config *config, struct names *files,
                       struct error *error);

/* Checks all that needs no reading, and writes nothing. Returns a new {"format", "path", "files",
 * "dtype", "traces": [a, b], "samples": [a, b], "fields"}. */
json_t *export_plan(const struct export_request *request, struct warnings *warnings,
                    struct error *error);

/* The files appear complete or not at all. Returns the same with "traces_written", "bytes",
 * "scale" and "offset". */
json_t *export_run(const struct export_request *request, struct warnings *warnings,
                   struct monitor *monitor, struct error *error);
