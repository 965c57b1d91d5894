/* What the writers of the formats work with. A new format is a file here and a row in export.c. */
#pragma once

#include "base/pool.h"
#include "traces/export/destination.h"
#include "traces/export/export.h"
#include "traces/where.h"

/* One array on its way out: the traces, or a field. */
struct outgoing {
    const char *name;          /* in the output */
    const struct field *field; /* NULL for the traces */
    struct array *source;
    struct range columns;
    bool as_bytes;        /* a text or a key, whose values must be bytes whatever their type */
    enum value_type type; /* in the output */
    bool may_round;       /* the format has only float32 for it */
    double scale, offset; /* applied on the way */
    struct array *negative_zeros;
};

struct exporter {
    const struct export_request *request;
    const struct writer *writer;
    struct range traces;
    struct where *conditions[2]; /* the input's and the export's own; either may be NULL */
    uint64_t rows;               /* that meet them */

    struct outgoing arrays[1 + MAX_FIELDS]; /* the traces, then the fields that the format holds */
    size_t array_count;
    enum value_type stored_type; /* of the samples in the output: value = stored x scale + offset */
    double scale, offset;
    atomic_bool rounded; /* a sample did not fit its type */

    struct destination destination;
    struct warnings *warnings;
    struct monitor *monitor;
};

struct writer {
    const char *format;
    const char *extensions[4];
    enum export_compression most_compression; /* the last that it has */
    bool takes_raw, keeps_scale;
    bool forgets_direction; /* it has only an input and an output */
    /* Adjusts the field's name and type. Returns why the format cannot hold it, or NULL. */
    const char *(*admit)(const struct exporter *exporter, struct outgoing *field);
    /* Adjusts the traces' type, and adds the files to the destination. */
    bool (*plan)(struct exporter *exporter, struct error *error);
    bool (*write)(struct exporter *exporter, struct error *error);
};

extern const struct writer store_writer, npz_writer, npy_writer, trs_writer, csv_writer;

enum cipher_role {
    ROLE_INPUT,
    ROLE_OUTPUT,
    ROLE_KEY,
    ROLE_NONE,
};

/* For the formats that know the device's input and output rather than plaintext and ciphertext.
 * Makes a field that has a role go out as bytes. */
enum cipher_role take_cipher_role(const struct exporter *exporter, struct outgoing *field);

/* A `plan` for the formats that are one file and hold every type. */
bool plan_one_file(struct exporter *exporter, struct error *error);

/* A new object that says where the traces came from, for the formats that can keep that. */
json_t *describe_origin(const struct exporter *exporter);
/* Adds the four files that every set has. */
bool npy_set_list_files(const char *path, struct names *files, struct error *error);
