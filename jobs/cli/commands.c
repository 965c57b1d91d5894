#include "cli/commands.h"

#include <string.h>

#include "base/memory.h"

#define WITH(flag) ((uint64_t)1 << FLAG_##flag)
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
                    .help = "Discards the checkpoint and starts the analyses over. A matching "
                            "capture is still reused."},
    [FLAG_SHARD] = {.name = "--shard", .value = "I/N",
                    .help = "Does part I of N, counted from 0, for `tracemill merge` to join."},
    [FLAG_PROGRESS] = {.name = "--progress", .value = "FILE",
                       .help = "Keeps the progress, and at last the outcome, in a JSON file."},
    [FLAG_TICKET] = {.name = "--ticket", .value = "TEXT",
                     .help = "For schedulers: a job that is done under this ticket is not repeated."},
    [FLAG_SLURM] = {.name = "--slurm", .help = "Hands the jobs to Slurm rather than to a worker."},
    [FLAG_SHARDS] = {.name = "--shards", .value = "N",
                     .help = "With --slurm: an array of N shards, and then their merge."},
    [FLAG_PARTITION] = {.name = "--partition", .value = "NAME",
                        .help = "With --slurm: the partition."},
    [FLAG_GPUS] = {.name = "--gpus", .value = "N",
                   .help = "With --slurm: the GPUs for each task, as 1 or a100:2."},
    [FLAG_TIME] = {.name = "--time", .value = "LIMIT",
                   .help = "With --slurm: each task's time, as sbatch takes it. One that runs out "
                           "saves its state and is queued again."},
    [FLAG_PORT] = {.name = "--port", .value = "N",
                   .help = "The port, in place of 8420. With 0, any that is free."},
    [FLAG_LISTEN] = {.name = "--listen", .value = "ADDRESS",
                     .help = "In place of 127.0.0.1; 0.0.0.0 is every network of this machine."},
    [FLAG_HOST] = {.name = "--host", .value = "NAME",
                   .help = "A further name by which clients may reach the server."},
    [FLAG_DRAIN] = {.name = "--drain", .help = "Exits when no job is left."},
    [FLAG_DETACH] = {.name = "--detach", .help = "Goes on in the background, also after logout."},
    [FLAG_ALL] = {.name = "--all", .help = "Shows all, not just the latest."},
    [FLAG_FOLLOW] = {.name = "--follow", .short_name = "-f",
                     .help = "Keeps printing until the job has ended."},
    [FLAG_NAME] = {.name = "--name", .value = "PATTERN", .help = "Only runs of that name."},
    [FLAG_STATUS] = {.name = "--status", .value = "WORD",
                     .help = "Only runs that are done, failed, stopped or refused."},
    [FLAG_SINCE] = {.name = "--since", .value = "DATE",
                    .help = "Only runs from then on, in UTC: 2026-01-31 or 2026-01-31T18:00."},
    [FLAG_LAST] = {.name = "--last", .value = "N", .help = "Shows so many, in place of 20."},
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
    [FLAG_QUICK] = {.name = "--quick", .help = "Takes a tenth of the data, and judges no target."},
    [FLAG_ONLY] = {.name = "--only", .value = "A,B", .help = "Only the cases whose names start so."},
    [FLAG_REPEATS] = {.name = "--repeats", .value = "N",
                      .help = "Runs of each case, in place of 7. Slow cases stop after three."},
    [FLAG_DATA] = {.name = "--data", .value = "DIR",
                   .help = "Works on that disk, and keeps the data there for the next run."},
    [FLAG_PUBLISH] = {.name = "--publish",
                      .help = "In the source tree: adds the run to bench/history and the docs."},
    [FLAG_MARKDOWN] = {.name = "--markdown", .help = "Prints the whole job reference as Markdown."},
    [FLAG_MAN] = {.name = "--man", .help = "Prints the manual page."},
    [FLAG_COMPLETION] = {.name = "--completion", .help = "Prints the completion script for bash."},
    [FLAG_JSON] = {.name = "--json", .help = "Prints one JSON document in place of text."},
    [FLAG_HELP] = {.name = "--help", .short_name = "-h"},
    [FLAG_VERSION] = {.name = "--version", .short_name = "-V"},
};

const struct command commands[] = {
    {"run", "JOB.ini...", 1, SIZE_MAX,
     JOB_FLAGS | WITH(FRESH) | WITH(SHARD) | WITH(PROGRESS) | WITH(TICKET), command_run,
     "Run jobs: capture traces, analyse them and write the results",
     "Every job is checked before the first starts, and the first that fails ends the command. "
     "An interrupted job goes on from its checkpoint. "
     "Nothing is ever overwritten: earlier results move to runs/ inside the output folder. "
     "`tracemill help jobs` says how to write a job."},
    {"check", "JOB.ini...", 1, SIZE_MAX, JOB_FLAGS, command_check,
     "Check jobs and their input, and print the plan",
     "Makes the checks that `run` begins with, and shows the back end, the passes and the memory "
     "that it would use. Writes nothing but a cached list of devices."},
    {"merge", "JOB.ini [SHARD...]", 1, SIZE_MAX, JOB_FLAGS | WITH(PROGRESS) | WITH(TICKET),
     command_merge,
     "Join the shards of a job into its results",
     "The shards are those under shards/ in the output folder, unless their folders are named. The "
     "results are those of a single run."},
    {"submit", "JOB.ini...", 1, SIZE_MAX,
     JOB_FLAGS | WITH(SLURM) | WITH(SHARDS) | WITH(PARTITION) | WITH(GPUS) | WITH(TIME),
     command_submit,
     "Check jobs, put them on the queue and print their ids",
     "The queue keeps a copy of each job, so the file may change afterwards. A job waits for those "
     "that make its input."},
    {"worker", "", 0, 0, WITH(DRAIN) | WITH(DETACH) | WITH(THREADS) | WITH(MEMORY) | WITH(JSON),
     command_worker,
     "Run the jobs on the queue",
     "--threads and --memory are what all jobs on this machine may take together. On a signal the "
     "jobs save their state and go back on the queue."},
    {"status", "[ID...]", 0, SIZE_MAX, WITH(ALL) | WITH(JSON), command_status,
     "Show the queue, with progress and time left",
     "For jobs that are named, also their results' place and the table of their sweep."},
    {"log", "ID", 1, 1, WITH(FOLLOW) | WITH(JSON), command_log,
     "Print what a queued job has said", "Each attempt adds to the log."},
    {"wait", "ID...", 1, SIZE_MAX, WITH(JSON), command_wait,
     "Wait until queued jobs have ended",
     "Exits with 0 if all are done, 3 if an `expect` was not met, and 1 if any is not done."},
    {"cancel", "ID...", 1, SIZE_MAX, WITH(JSON), command_cancel,
     "Take jobs off the queue, or stop them",
     "A running job saves its state first, so `tracemill retry` goes on from there."},
    {"retry", "ID...", 1, SIZE_MAX, WITH(JSON), command_retry,
     "Queue failed or cancelled jobs again", "The jobs that were skipped because of them follow."},
    {"history", "", 0, 0,
     WITH(NAME) | WITH(STATUS) | WITH(BACKEND) | WITH(SINCE) | WITH(LAST) | WITH(ALL) | WITH(JSON),
     command_history,
     "Show past runs", "Every run is recorded, on the queue or not. --json gives the whole records."},
    {"report", "DIR", 1, 1, WITH(JSON), command_report,
     "Draw a result folder's report.html again",
     "Every job writes one. This needs only the folder, not the traces."},
    {"serve", "[FOLDER...]", 0, SIZE_MAX, WITH(PORT) | WITH(LISTEN) | WITH(HOST) | WITH(JSON),
     command_serve,
     "Show the queue, results and traces in a browser, and over HTTP",
     "Serves what is in these folders, or in the working folder, to whoever has the token that it "
     "prints. Jobs that are submitted there need a worker."},
    {"mcp", "[FOLDER...]", 0, SIZE_MAX, 0, command_mcp,
     "Offer the same operations to an MCP client, over stdio",
     "It reaches only these folders, or the working folder. Jobs that are submitted need a worker."},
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
     "List back ends, GPUs and attached scopes, and why one is unusable",
     "Also shows the cores and the memory that this process may use. DEVICE says what to "
     "measure, as job.device would."},
    {"bench", "[list | compare A B | publish RUN]", 0, 3,
     WITH(QUICK) | WITH(ONLY) | WITH(REPEATS) | WITH(DATA) | WITH(PUBLISH) | WITH(JSON),
     command_bench,
     "Measure speed and memory, or compare two such runs",
     "A whole run takes 12 GB of disk and as much page cache, and is saved in the state folder. "
     "Exits with 1 if a case failed, and with 3 if a target was missed or B is worse than A."},
    {"help", "[TOPIC]", 0, 1, WITH(MARKDOWN) | WITH(MAN) | WITH(COMPLETION) | WITH(JSON),
     command_help,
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
