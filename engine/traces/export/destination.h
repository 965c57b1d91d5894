/* The files of one export, which get their names together once all are complete. */
#pragma once

#include "base/files.h"
#include "traces/trace_set.h"

/* What becomes of a file that has the name already. */
enum existing_policy {
    EXISTING_KEPT_ASIDE,
    EXISTING_REPLACED,
    EXISTING_REFUSED,
};

struct target {
    char *path;
    size_t stem_length; /* where in the path an earlier file gets its number */
    struct new_file file;
};

/* Zero-initialise to begin. The first target is the one by which a set of files is found. */
struct destination {
    enum existing_policy existing;
    struct target *targets;
    size_t count;
    uint64_t bytes; /* once published */
};

bool destination_add(struct destination *destination, const char *path, size_t stem_length,
                     struct error *error);
/* Refuses a file that may not be replaced: above all a part of the input, or a running capture. */
bool destination_check(const struct destination *destination, const struct trace_set *input,
                       struct error *error);
bool destination_begin(struct destination *destination, struct error *error);
bool destination_publish(struct destination *destination, struct warnings *warnings,
                         struct error *error);
/* Drops whatever was not published. */
void destination_free(struct destination *destination);
