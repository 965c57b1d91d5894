#include "cli/commands.h"

#include <string.h>

#include "base/memory.h"

#define WITH(flag) (1U << FLAG_##flag)
#define JOB_FLAGS                                                                                  \
    (WITH(SET) | WITH(OUTPUT) | WITH(BACKEND) | WITH(THREADS) | WITH(MEMORY) | WITH(JSON))

/* clang-format off */
const struct flag flags[FLAG_COUNT] = {
    [FLAG_SET] = {.name = "--set", .value = "KEY=VALUE",
                  .help = "Sets a job key, as in --set input.samples=0:500. May be repeated."},
    [FLAG_OUTPUT] = {.name = "--output", .value = "DIR", .key = "job.output",
                     .help = "The folder for the results."},
    [FLAG_BACKEND] = {.name = "--backend", .value = "NAME", .key = "job.backend",
                      .help = "auto, or one that `tracemill devices` lists."},
    [FLAG_THREADS] = {.name = "--threads", .value = "N", .key = "job.threads",
                      .help = "How many threads to work with."},
    [FLAG_MEMORY] = {.name = "--memory", .value = "SIZE", .key = "job.memory",
                     .help = "The most memory to take, as 512M or 4G."},
    [FLAG_FRESH] = {.name = "--fresh",
                    .help = "Starts the analyses over, as every run does for now. A matching "
                            "capture is still reused."},
    [FLAG_REPAIR] = {.name = "--repair",
                     .help = "First makes an interrupted store plain HDF5 again."},
    [FLAG_MEASURE] = {.name = "--measure",
                      .help = "Checks every kernel of an OpenCL device against the CPU, and times it."},
    [FLAG_TRACES] = {.name = "--traces", .value = "A:B", .key = "input.traces",
                     .help = "The traces to take."},
    [FLAG_SAMPLES] = {.name = "--samples", .value = "A:B", .key = "input.samples",
                      .help = "The samples to take."},
    [FLAG_COMPRESSION] = {.name = "--compression", .value = "NAME", .key = "export.compression",
                          .help = "none, deflate (usual for .npz), or for a store shuffle-deflate."},
    [FLAG_RAW] = {.name = "--raw", .key = "export.raw",
                  .help = "Writes the stored integers rather than their values."},
    [FLAG_FORCE] = {.name = "--force", .key = "export.overwrite",
                    .help = "Replaces OUT if it exists."},
    [FLAG_MARKDOWN] = {.name = "--markdown", .help = "Prints the whole job reference as Markdown."},
    [FLAG_JSON] = {.name = "--json", .help = "Prints one JSON document in place of text."},
    [FLAG_HELP] = {.name = "--help", .short_name = "-h"},
    [FLAG_VERSION] = {.name = "--version", .short_name = "-V"},
};

const struct command commands[] = {
    {"run", "JOB.ini...", 1, SIZE_MAX, JOB_FLAGS | WITH(FRESH), command_run,
     "Run jobs: capture traces, analyse them and write the results",
     "Every job is checked before the first starts, and the first that fails ends the command. "
     "Nothing is ever overwritten: earlier results move to runs/ inside the output folder. "
     "`tracemill help jobs` says how to write a job."},
    {"check", "JOB.ini...", 1, SIZE_MAX, JOB_FLAGS, command_check,
     "Check jobs and their input, and print the plan",
     "Makes the checks that `run` begins with, and shows the back end, the passes and the memory "
     "that it would use. Writes nothing but a cached list of devices."},
    {"info", "FILE...", 1, SIZE_MAX, WITH(SET) | WITH(JSON), command_info,
     "Show the shape, type, fields and provenance of a trace set",
     "Several files, a folder of them or a pattern are one set. Where the layout is unusual, "
     "--set gives the [input] keys that say how to read it."},
    {"convert", "IN... OUT", 2, SIZE_MAX,
     WITH(SET) | WITH(TRACES) | WITH(SAMPLES) | WITH(COMPRESSION) | WITH(RAW) | WITH(FORCE) |
         WITH(THREADS) | WITH(JSON), command_convert,
     "Write a trace set in another format",
     "The extension of OUT chooses the format: .h5, .hdf5 or .ets for a store, .npz, .npy for a set "
     "of files, .trs or .csv. OUT appears complete or not at all. --set gives [input] and [export] "
     "keys."},
    {"verify", "FILE", 1, 1, WITH(SET) | WITH(REPAIR) | WITH(JSON), command_verify,
     "Check a trace set against its checksums and its own fields",
     "Reads every trace. Exits with 0 if the set is sound, 1 if there are problems, and 2 if it "
     "cannot be read. What may be intended, such as mixed keys or clipping, is only a note. --set gives [input] keys."},
    {"devices", "[DEVICE]", 0, 1, WITH(MEASURE) | WITH(JSON), command_devices,
     "List back ends, GPUs and capture drivers, and why one is unusable",
     "Also shows the cores and the memory that this process may use. DEVICE says what to "
     "measure, as job.device would."},
    {"help", "[TOPIC]", 0, 1, WITH(MARKDOWN) | WITH(JSON), command_help,
     "Explain a command, a section of a job, or jobs in general",
     "TOPIC is a command such as run, a section such as cpa, or jobs."},
    {"version", "", 0, 0, WITH(JSON), command_version,
     "Print the version", "The same as --version."},
};
/* clang-format on */

const size_t command_count = COUNT_OF(commands);

const struct command *command_find(const char *name)
{
    for (size_t i = 0; i < command_count; i++)
        if (strcmp(commands[i].name, name) == 0)
            return &commands[i];
    return NULL;
}

bool command_takes(const struct command *command, enum flag_id flag)
{
    return command->flags >> flag & 1;
}
