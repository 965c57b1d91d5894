/* What the capture loop asks of a source of traces. A new driver is one table and one row in
 * drivers.c. */
#pragma once

#include "capture.h"
#include "fault.h"

#define MAX_CAPTURE_FIELDS 8

/* The first fields of a capture that has a target. The driver's own come next, then the group if
 * there is one. */
enum {
    CAPTURE_PLAINTEXT,
    CAPTURE_CIPHERTEXT,
    CAPTURE_KEY,
    CAPTURE_DRIVER_FIELDS,
};

struct capture_format {
    enum value_type type; /* integers of 8 or 16 bits */
    double scale, offset;
    int32_t lowest, highest;                       /* a trace that reaches either code is clipped */
    struct store_field fields[MAX_CAPTURE_FIELDS]; /* all of bytes */
    size_t field_count;                            /* 0 without a target */
};

/* Consecutive traces, each in one row with its own texts. */
struct capture_batch {
    uint64_t first_trace;
    size_t count;
    void *samples;
    uint8_t *fields[MAX_CAPTURE_FIELDS];
    bool follows_loss;
    uint64_t overruns; /* from the driver: attempts before these that it had to let pass */
};

/* It outlives the device. */
struct driver_context {
    const struct capture_config *config;
    unsigned threads;
    atomic_bool stopping;
};

struct driver {
    /* These three touch no device. `check` refuses settings that the driver cannot meet. */
    bool (*check)(const struct capture_config *config, struct error *error);
    /* Sets the type, scale, offset and limits, and appends the driver's own fields. */
    void (*describe)(const struct capture_config *config, struct capture_format *format);
    /* A new object of all that else decides the traces, under the job's names where it has them.
     * It is stored, and only a capture with the same values may continue the store. */
    json_t *(*settings)(const struct capture_config *config);

    /* Opens and configures the device. It corrects the scale and offset if only that knows them. */
    void *(*open)(const struct driver_context *context, struct capture_format *format,
                  struct error *error);
    /* A new object of what is worth storing, but may differ in a continued capture. */
    json_t *(*identify)(const void *device);
    /* Given each row's plaintext and key, makes one attempt a row: fills in the samples, the
     * ciphertext and its own fields. It may end early, and does after a fault or a ciphertext that
     * may be wrong. It lowers batch->count to the rows that it filled. */
    bool (*acquire)(void *device, struct capture_batch *batch, struct fault *fault);
    /* One try, after FAULT_UNPLUGGED. */
    bool (*reconnect)(void *device, struct fault *fault);
    void (*close)(void *device);

    const struct scope_type *scope; /* of a driver for hardware */
};

const struct driver *driver_for(const struct capture_config *config);
