/* The capture loop: traces from a driver into a store. */
#pragma once

#include <jansson.h>

#include "base/monitor.h"
#include "cipher/aes.h"
#include "scpi/profile.h"
#include "tally.h"
#include "traces/input.h"
#include "traces/store/writer.h"

enum driver_kind {
    DRIVER_SIM,
    DRIVER_NANO,
    DRIVER_LITE,
    DRIVER_SCPI,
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

/* A simulator's faults are the causes of loss, and then these. */
enum {
    SIM_UNPLUG = LOSS_CAUSES,
    SIM_CLIP,
    SIM_FAULTS,
};

enum target_kind {
    TARGET_SIMPLESERIAL_1,
    TARGET_SIMPLESERIAL_2,
    TARGET_NONE,
};

enum target_reset {
    RESET_NEVER,
    RESET_AT_START,
    RESET_AFTER_LOSS, /* and at the start */
};

enum trigger_mode {
    TRIGGER_RISING,
    TRIGGER_FALLING,
    TRIGGER_HIGH,
    TRIGGER_LOW,
};

/* The names that jobs and provenance use, in the enums' order and ended by NULL. */
extern const char *const driver_names[];
extern const char *const text_mode_names[];
extern const char *const sim_leakage_names[];
extern const char *const compression_names[];
extern const char *const target_names[];
extern const char *const target_reset_names[];
extern const char *const trigger_names[];
extern const char *const trigger_pin_names[];

#define TRACES_UNLIMITED PROGRESS_ENDLESS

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
    double fault_chances[SIM_FAULTS];
    double rate_hz; /* 0: it waits for the writer */
};

/* Each driver reads only the members that its job keys set. */
struct hardware_config {
    char *serial, *bitstream, *profile_path, *port; /* NULL where not given */
    struct scpi_profile *profile;
    enum target_kind target;
    uint64_t baud; /* 0: the protocol's usual one */
    enum target_reset target_reset;
    double gain_db;
    uint64_t offset;
    uint64_t clock_hz;
    uint64_t samples_per_clock; /* 0: the scope's usual number */
    enum trigger_mode trigger;
    unsigned trigger_pin; /* from 0 for TIO1 */
    double timeout_seconds, reconnect_seconds;
};

struct capture_key {
    uint8_t bytes[AES_BLOCK];
    bool is_random; /* a new one for each trace */
};

struct capture_config {
    enum driver_kind driver;
    char *path;      /* already resolved */
    uint64_t traces; /* the total wanted in the store, or TRACES_UNLIMITED */
    uint64_t samples;
    struct capture_key key;
    uint64_t seed;     /* below 2^63, as JSON holds it */
    bool seed_is_open; /* the store's is taken, or else a random one */
    enum text_mode texts;
    enum compression compression;
    enum flag_setting check_answers;
    uint64_t max_failures; /* in a row */
    uint64_t min_free;     /* bytes on the store's disk */
    struct sim_config sim;
    struct hardware_config hardware;
};

/* Checks the settings, and that a file at the path is a store which this capture can reuse or
 * continue. Writes nothing. *stored is the number of traces that it holds already. */
bool capture_check(const struct capture_config *config, uint64_t *stored, struct error *error);

/* The shape, type and fields that the finished store will have, for planning before it exists.
 * Reading its arrays fails. */
struct trace_set *capture_preview(const struct capture_config *config, struct error *error);

/* Brings the store to config->traces, and describes that in a new *summary: {"driver", "path",
 * "seed", "traces", "traces_requested", "traces_captured", "reused", "seconds"}, the members of
 * tally_to_json for this run, and "totals" with those for the whole store. A store that holds more
 * than was requested keeps them all. After a stop or a failure the store is closed cleanly, and
 * there is a summary too, unless the capture never began. */
bool capture_run(const struct capture_config *config, unsigned threads, json_t **summary,
                 struct monitor *monitor, struct error *error);

/* For `tracemill devices`: a list of {"driver", "name", "serial", "usable", "reason"}. */
json_t *capture_list_devices(void);
