/* Tells whether an input's first traces are still those that some state was made from, without
 * reading them all: by every field, a few of the samples, and the files' sizes and times. */
#pragma once

#include "traces/input.h"

struct fingerprint {
    const struct input *input;
    uint32_t files;
    uint64_t end; /* of the traces that the next two cover */
    uint32_t probes, fields[MAX_FIELDS];
};

/* Notes the files as they are now. */
void fingerprint_begin(struct fingerprint *fingerprint, const struct input *input);
/* A new object for the input's traces before `end`. A later call reads only what lies beyond. */
json_t *fingerprint_take(struct fingerprint *fingerprint, uint64_t end, struct error *error);

/* Continues `crc` over a rectangle of an array. */
bool checksum_array(struct array *array, struct range rows, struct range columns, uint32_t *crc,
                    struct error *error);
