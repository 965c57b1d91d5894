/* The capture loop: traces from a driver into a store. */
#pragma once

#include <jansson.h>

#include "base/monitor.h"
#include "cipher/aes.h"
#include "traces/store/writer.h"
#include "traces/trace_set.h"

enum driver_kind {
    DRIVER_SIM,
};

enum text_mode {
    TEXTS_RANDOM,
    TEXTS_FIXED,
    TEXTS_COUNTER,
    TEXTS_TVLA,
};

enum sim_leakage {
    LEAKAGE_SBOX_HW,
    LEAKAGE_LASTROUND_HD,
    LEAKAGE_MASKED,
};

/* The names that jobs and provenance use, in the enums' order and ended by NULL. */
extern const char *const driver_names[];
extern const char *const text_mode_names[];
extern const char *const sim_leakage_names[];
extern const char *const compression_names[];

#define SIM_MAX_SAMPLES 10000000
#define SIM_MIN_BITS 4
#define SIM_MAX_BITS 16
#define SIM_MAX_NOISE 1000

struct sim_config {
    enum sim_leakage leakage;
    double noise;       /* standard deviation, where one bit of Hamming weight leaks 1 */
    uint64_t jitter;    /* each trace is shifted by up to this many samples either way */
    uint64_t bits;      /* of the ADC */
    uint64_t share_gap; /* samples between the two shares of a masked value */
};

struct capture_config {
    enum driver_kind driver;
    char *path;      /* already resolved */
    uint64_t traces; /* the total wanted in the store */
    uint64_t samples;
    uint8_t key[AES_BLOCK];
    uint64_t seed; /* below 2^63, as JSON holds it */
    enum text_mode texts;
    enum compression compression;
    struct sim_config sim;
};

/* Checks the settings, and that a file at the path is a store which this capture can reuse or
 * continue. Writes nothing. *stored is the number of traces that it holds already. */
bool capture_check(const struct capture_config *config, uint64_t *stored, struct error *error);

/* The shape, type and fields that the finished store will have, for planning before it exists.
 * Reading its arrays fails. */
struct trace_set *capture_preview(const struct capture_config *config, struct error *error);

/* Brings the store to config->traces, and describes that in a new *summary: {"driver", "path",
 * "seed", "traces", "traces_requested", "traces_captured", "reused", "seconds"}. A store that
 * holds more than was requested keeps them all. A stop closes the store cleanly. */
bool capture_run(const struct capture_config *config, unsigned threads, json_t **summary,
                 struct monitor *monitor, struct error *error);

/* For `tracemill devices`: a list of {"driver", "name", "usable", "reason"}. */
json_t *capture_list_devices(void);
