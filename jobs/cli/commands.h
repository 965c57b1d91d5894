/* The tables of commands and flags. A new command is a function and one row. */
#pragma once

#include <jansson.h>

#include "spec/settings.h"

enum flag_id {
    FLAG_SET,
    FLAG_OUTPUT,
    FLAG_BACKEND,
    FLAG_THREADS,
    FLAG_MEMORY,
    FLAG_FRESH,
    FLAG_SHARD,
    FLAG_PROGRESS,
    FLAG_TICKET,
    FLAG_SLURM,
    FLAG_SHARDS,
    FLAG_PARTITION,
    FLAG_GPUS,
    FLAG_TIME,
    FLAG_PORT,
    FLAG_LISTEN,
    FLAG_HOST,
    FLAG_DRAIN,
    FLAG_DETACH,
    FLAG_ALL,
    FLAG_FOLLOW,
    FLAG_NAME,
    FLAG_STATUS,
    FLAG_SINCE,
    FLAG_LAST,
    FLAG_REPAIR,
    FLAG_MEASURE,
    FLAG_TRACES,
    FLAG_SAMPLES,
    FLAG_COMPRESSION,
    FLAG_RAW,
    FLAG_FORCE,
    FLAG_QUICK,
    FLAG_ONLY,
    FLAG_REPEATS,
    FLAG_DATA,
    FLAG_PUBLISH,
    FLAG_MARKDOWN,
    FLAG_MAN,
    FLAG_COMPLETION,
    FLAG_JSON,
    FLAG_HELP,
    FLAG_VERSION,
    FLAG_COUNT,
};

struct flag {
    const char *name;
    const char *short_name; /* NULL for most */
    const char *value;      /* its name in help; NULL if the flag takes none */
    const char *key;        /* the job key that it is short for */
    const char *help;
};

/* The command line, taken apart. Its strings are argv's. */
struct request {
    const struct command *command;
    bool has[FLAG_COUNT];
    const char *values[FLAG_COUNT]; /* the last that each flag was given */
    const char **operands;
    size_t operand_count;
    struct override *overrides;
    size_t override_count;
};

struct reply {
    json_t *document; /* what --json prints; after a failure without one, the error is */
    int status;       /* the exit status, for an outcome that is no error */
};

/* Prints for people unless --json is given; the caller prints the document and the error. */
typedef bool command_handler(const struct request *request, struct reply *reply,
                             struct error *error);

struct command {
    const char *name;
    const char *operands; /* for help: "JOB.ini..." */
    size_t min_operands, max_operands;
    uint64_t flags; /* a bit for each that applies */
    command_handler *handle;
    const char *summary, *details;
};

extern const struct flag flags[FLAG_COUNT];
extern const struct command commands[];
extern const size_t command_count;

/* NULL if there is none. */
const struct command *command_find(const char *name);
bool command_takes(const struct command *command, enum flag_id flag);

command_handler command_bench, command_report, command_run, command_check, command_info,
    command_convert, command_verify, command_devices, command_help, command_version, command_merge,
    command_submit, command_worker, command_status, command_log, command_wait, command_cancel,
    command_retry, command_history, command_serve, command_mcp;
