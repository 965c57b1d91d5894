/* What the capture loop asks of a source of traces. A new driver is one table and one row in
 * drivers.c. */
#pragma once

#include "capture.h"

#define MAX_CAPTURE_FIELDS 8

/* Every capture's first fields. The driver's own come next, then the group if there is one. */
enum {
    CAPTURE_PLAINTEXT,
    CAPTURE_CIPHERTEXT,
    CAPTURE_KEY,
    CAPTURE_DRIVER_FIELDS,
};

struct capture_format {
    enum value_type type;
    double scale, offset;
    struct store_field fields[MAX_CAPTURE_FIELDS]; /* all of bytes */
    size_t field_count;
};

/* Consecutive traces, each in one row with its own texts. */
struct capture_batch {
    uint64_t first_trace;
    size_t count;
    void *samples;
    uint8_t *fields[MAX_CAPTURE_FIELDS];
};

struct driver {
    const char *description;

    /* These three touch no device. `check` refuses settings that the driver cannot meet. */
    bool (*check)(const struct capture_config *config, struct error *error);
    /* Sets the type, scale and offset, and appends the driver's own fields. */
    void (*describe)(const struct capture_config *config, struct capture_format *format);
    /* A new object of all that else decides the traces, under the job's names where it has them.
     * It is stored, and only a capture with the same values may continue the store. */
    json_t *(*settings)(const struct capture_config *config);

    /* Opens and configures the device. The configuration and the pool outlive it. */
    void *(*open)(const struct capture_config *config, struct pool *pool, struct error *error);
    /* Given each row's plaintext and key, arms, encrypts and fills in the samples, the ciphertext
     * and its own fields. It may lower batch->count, even to 0, and is asked again for the rest. */
    bool (*read)(void *device, struct capture_batch *batch, struct error *error);
    void (*close)(void *device);
};

const struct driver *driver_for(const struct capture_config *config);
