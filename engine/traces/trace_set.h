/* Traces with their per-trace fields, whatever files they come from. */
#pragma once

#include <jansson.h>

#include "traces/array.h"

/* With this many traces, 32-bit samples keep their sum in 64 bits and n * Sxx in 128. */
#define MAX_TRACES ((uint64_t)UINT32_MAX)
#define MAX_SAMPLES ((uint64_t)1 << 30)
#define MAX_FIELDS 256
#define MAX_FIELD_WIDTH 4096

struct field {
    char *name;           /* "plaintext", "ciphertext", "key", "group" or any other */
    struct array *values; /* one row per trace */
    bool named_by_job;    /* rather than found in the file */
};

struct trace_set {
    char *path;
    const char *format; /* "store", "hdf5" or "npy" */
    struct array *traces;
    double scale, offset; /* value = stored * scale + offset */
    /* Where the stored integers stand for floats: the type that those had, and then a bit for each
     * sample that was -0.0 (NULL if none was). Otherwise this type is no float. */
    enum value_type float_type;
    struct array *negative_zeros;
    struct field *fields;
    size_t field_count;
    bool is_preview;    /* of a capture that has yet to run: it has shapes, and nothing to read */
    json_t *provenance; /* NULL where the format keeps none */
};

/* Without traces or fields, and with a scale of 1. */
struct trace_set *trace_set_create(const char *path, const char *format, struct error *error);
/* The same with traces, which it takes over, also on failure. Passes a NULL on. */
struct trace_set *trace_set_around(struct array *traces, const char *path, const char *format,
                                   struct error *error);
void trace_set_close(struct trace_set *set);

/* Takes over `values`, also on failure, and replaces a field of the same name. */
struct field *trace_set_put_field(struct trace_set *set, const char *name, struct array *values,
                                  struct error *error);
/* The values become the caller's, and the set is only good for closing. NULL if there are none. */
struct array *trace_set_take_field(struct trace_set *set, const char *name);
void trace_set_drop_field(struct trace_set *set, const char *name);
/* NULL if there is none. */
const struct field *trace_set_field(const struct trace_set *set, const char *name);
