/* A job: its file and the command line's overrides, checked and turned into what the rooms below
 * take. Nothing here opens a trace file. */
#pragma once

#include "capture.h"
#include "preprocess/config.h"
#include "spec/settings.h"
#include "traces/export/export.h"

#define MAX_ANALYSES 256
#define MAX_EXPORTS 64

enum {
    BACKEND_AUTO,
    BACKEND_OPENCL,
};
extern const char *const backend_names[]; /* those two, then the names that isa_name gives */

struct sweep_config {
    char *key, *values;
    /* NULL without a sweep. Otherwise {"name", "key", "folder", "members": [{"value", "label"}]}.
     */
    json_t *plan;
};

/* Its strings belong to its settings. */
struct job {
    char *file; /* NULL for a job that is only an input */
    char *folder;
    struct settings settings;

    char *name;
    char *output;
    unsigned backend;         /* among backend_names */
    char *device;             /* NULL: the strongest */
    uint64_t threads, memory; /* 0: auto */
    double checkpoint_seconds;
    uint64_t keep_bytes;
    int64_t priority;
    char *after;
    uint64_t retries;
    struct sweep_config sweep;
    size_t sweep_member; /* which of its values this job has */

    bool has_capture;
    struct capture_config capture;
    struct input_config input; /* its path is NULL in a job that only captures */
    struct filter_config filter;
    struct align_config align;
    struct analysis_config *analyses;
    size_t analysis_count;
    struct export_config exports[MAX_EXPORTS];
    size_t export_count;
    struct names exported; /* the files that the exports are sure to write */
};

struct job_source {
    const char *file;
    const char *text; /* if not NULL, in place of the file's */
    const struct override *overrides;
    size_t override_count;
};

/* Zero-initialise to begin. */
struct job_list {
    struct job **items;
    size_t count;
};

/* Adds the file's job, or one for each value of its sweep. Errors come with their place. */
bool job_list_load(struct job_list *list, const struct job_source *source, struct error *error);
void job_list_free(struct job_list *list);
/* For commands that take a trace file, and [input] keys to go with it. `convert` gives `to`, and
 * also takes [export] keys and job.threads. */
struct job *job_for_files(const char *from, const char *to, const struct override *overrides,
                          size_t override_count, struct error *error);
void job_free(struct job *job);

/* The key by which the job reads `file`, as "input.plaintext"; NULL if there is none. */
const char *job_key_reading(const struct job *job, const char *file);
/* The same, for reading, capturing or exporting. */
const char *job_key_using(const struct job *job, const char *file);

/* Puts before the message where error->setting was given, as "job.ini:7: input.samples". */
void job_locate_error(const struct job *job, struct error *error);

/* Every key in effect, with defaults filled in and paths made absolute: as {section: {key: value}},
 * and as the text of a job file, to free(). */
json_t *job_to_json(const struct job *job);
char *job_to_ini(const struct job *job, struct error *error);
/* Only the keys that the numbers depend on, as struct state_config wants them. */
json_t *job_identity(const struct job *job);
