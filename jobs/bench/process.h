/* Running the program itself, and watching what it takes. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "bench/case.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct process {
    pid_t pid;
    double start;
    const char *command;
    FILE *input, *output; /* for one that is talked to; its stderr joins its stdout */
};

struct usage {
    double seconds, peak_mib;
};

struct footprint {
    double resident_mib, descriptors, cpu_seconds;
};

/* It ends with the case at the latest. What it prints is in files until the next one starts. */
struct process process_start(struct bench *bench, const char *const *arguments);
struct process process_start_talking(struct bench *bench, const char *const *arguments);
/* The case fails unless it exits with 0, or after process_stop by that signal. */
struct usage process_wait(struct bench *bench, struct process *process);
void process_stop(struct bench *bench, struct process *process);
bool process_has_ended(const struct process *process);
/* The next line that holds these words, until the next call. */
const char *process_read_until(struct bench *bench, struct process *process, const char *words);
struct footprint process_footprint(const struct process *process);

/* From its start to its exit. */
struct usage process_run(struct bench *bench, const char *const *arguments);
/* What the last one printed. */
json_t *process_document(struct bench *bench);

/* A whole process's runs. */
struct timings {
    struct readings seconds, peak_mib;
};

void timings_add(struct timings *timings, struct usage usage);
void bench_note_timings(struct bench *bench, const struct timings *timings);
void pause_for(double seconds);
