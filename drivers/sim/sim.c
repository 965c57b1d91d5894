#include "sim/sim.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "sim/gaussian.h"
#include "sim/mishaps.h"
#include "sim/timing.h"

/* Raise it with any change to the traces that a seed gives, so that no store mixes two kinds. */
#define SIM_VERSION 1

/* Analogue levels are integers, with the ADC's range from 0 to FULL_SCALE. On either side of the
 * middle, the waveform has one quarter of it, and the leaks and the noise share the other. */
#define LEVEL_BITS 30
#define FULL_SCALE (1 << LEVEL_BITS)
#define QUARTER_SCALE (FULL_SCALE / 4)
#define WAVEFORM_GAIN (QUARTER_SCALE / 128)
#define UNCLIPPED_DEVIATIONS 6

#define MASK_FIELD CAPTURE_DRIVER_FIELDS
#define STRETCH_SAMPLES 1024 /* made at a time, within the L1 cache */
#define TASK_SAMPLES 32768

struct simulator {
    const struct capture_config *config;
    struct pool *pool;
    struct aes128 aes; /* of a fixed key */
    struct mishaps mishaps;
    struct leak_places places;
    int8_t *waveform;
    int32_t bit_gain;   /* the level of one bit of Hamming weight */
    int16_t noise_gain; /* at most QUARTER_SCALE / UNCLIPPED_DEVIATIONS / GAUSSIAN_ONE */
    struct gaussian gaussian;
    struct capture_batch *batch;
    size_t task_rows;
};

struct leaks {
    struct {
        uint64_t sample;
        int32_t level;
    } at[2 * AES_BLOCK];
    size_t count;
};

static bool check(const struct capture_config *config, struct error *error)
{
    const struct sim_config *sim = &config->sim;
    if (config->samples > SIM_MAX_SAMPLES)
        return fail_setting(error, "capture.samples",
                            "the simulator makes at most %d samples a trace; ask for fewer",
                            SIM_MAX_SAMPLES);
    if (sim->bits < SIM_MIN_BITS || sim->bits > SIM_MAX_BITS)
        return fail_setting(error, "capture.bits",
                            "there is no simulated ADC of %" PRIu64 " bits; choose from %d to %d",
                            sim->bits, SIM_MIN_BITS, SIM_MAX_BITS);
    if (!(sim->noise >= 0 && sim->noise <= SIM_MAX_NOISE))
        return fail_setting(error, "capture.noise",
                            "a noise of %g cannot be simulated; choose from 0 to %d", sim->noise,
                            SIM_MAX_NOISE);
    if (sim->share_gap > 0 && sim->leakage != LEAKAGE_MASKED)
        return fail_setting(error, "capture.share_gap",
                            "share_gap has no effect on %s; remove it or set leakage = masked",
                            sim_leakage_names[sim->leakage]);
    return mishaps_check(sim, error) && timing_check(config, error);
}

static void describe(const struct capture_config *config, struct capture_format *format)
{
    /* Signed where the codes allow, since the kernels take int16 as it lies in the file. */
    format->type = config->sim.bits <= 8 ? VALUE_U8 : config->sim.bits < 16 ? VALUE_I16 : VALUE_U16;
    format->scale = 1.0 / (1 << config->sim.bits);
    format->offset = -0.5;
    format->highest = (1 << config->sim.bits) - 1;
    if (config->sim.leakage == LEAKAGE_MASKED)
        format->fields[format->field_count++] = (struct store_field){"mask", VALUE_U8, AES_BLOCK};
}

static json_t *settings(const struct capture_config *config)
{
    const struct sim_config *sim = &config->sim;
    struct leak_places places = timing_place_leaks(config);
    json_t *leak_samples = json_array();
    for (uint64_t byte = 0; byte < AES_BLOCK; byte++) {
        uint64_t sample = places.first + byte * places.stride;
        json_array_append_new(leak_samples, json_integer((json_int_t)sample));
    }
    return json_pack("{si ss sf sI sI sI so}", "driver_version", SIM_VERSION, "leakage",
                     sim_leakage_names[sim->leakage], "noise", sim->noise, "jitter",
                     (json_int_t)sim->jitter, "bits", (json_int_t)sim->bits, "share_gap",
                     (json_int_t)sim->share_gap, "leak_samples", leak_samples);
}

/* As high as fits, then down to whole ADC steps, which keeps a noiseless leak exactly linear. */
static void set_gains(struct simulator *simulator)
{
    const struct sim_config *sim = &simulator->config->sim;
    const int64_t one = 1 << 16;
    int64_t noise = (int64_t)(sim->noise * (double)one);
    int64_t largest_leak = sim->leakage == LEAKAGE_MASKED && sim->share_gap == 0 ? 8 : 4;
    int64_t gain = QUARTER_SCALE * one / (largest_leak * one + UNCLIPPED_DEVIATIONS * noise);
    int64_t step = FULL_SCALE >> sim->bits;
    if (gain > step)
        gain -= gain % step;
    simulator->bit_gain = (int32_t)gain;
    simulator->noise_gain = (int16_t)((gain * noise / one + GAUSSIAN_ONE / 2) / GAUSSIAN_ONE);
}

static void close_simulator(void *device)
{
    struct simulator *simulator = device;
    pool_destroy(simulator->pool);
    free(simulator->waveform);
    free(simulator);
}

static void *open_simulator(const struct driver_context *context, struct capture_format *format,
                            struct error *error)
{
    (void)format;
    const struct capture_config *config = context->config;
    struct simulator *simulator = allocate(1, sizeof *simulator, error);
    if (!simulator)
        return NULL;
    simulator->config = config;
    simulator->mishaps.context = context;
    simulator->task_rows = divide_up(TASK_SAMPLES, config->samples);
    simulator->places = timing_place_leaks(config);
    aes128_expand(&simulator->aes, config->key.bytes);
    set_gains(simulator);
    gaussian_prepare(&simulator->gaussian);
    simulator->waveform = timing_draw_waveform(config, error);
    simulator->pool = simulator->waveform ? pool_create(context->threads, error) : NULL;
    if (simulator->pool)
        return simulator;
    close_simulator(simulator);
    return NULL;
}

static json_t *identify(const void *device)
{
    const struct simulator *simulator = device;
    return mishaps_describe(&simulator->config->sim);
}

static bool reconnect(void *device, struct fault *fault)
{
    (void)device, (void)fault;
    return true;
}

static void add_leak(const struct simulator *simulator, struct leaks *leaks, uint64_t sample,
                     uint8_t value)
{
    leaks->at[leaks->count].sample = sample;
    leaks->at[leaks->count++].level = (__builtin_popcount(value) - 4) * simulator->bit_gain;
}

/* Encrypts one row, fills in its fields, and lists what leaks from `first_sample` on. */
static void encrypt_row(const struct simulator *simulator, size_t row, uint64_t first_sample,
                        struct leaks *leaks)
{
    const struct capture_config *config = simulator->config;
    const struct capture_batch *batch = simulator->batch;
    uint8_t states[AES128_ROUNDS + 1][AES_BLOCK];
    struct aes128 own;
    if (config->key.is_random)
        aes128_expand(&own, batch->fields[CAPTURE_KEY] + row * AES_BLOCK);
    aes128_encrypt_states(config->key.is_random ? &own : &simulator->aes,
                          batch->fields[CAPTURE_PLAINTEXT] + row * AES_BLOCK, states);
    memcpy(batch->fields[CAPTURE_CIPHERTEXT] + row * AES_BLOCK, states[AES128_ROUNDS], AES_BLOCK);

    uint8_t *masks = NULL;
    if (config->sim.leakage == LEAKAGE_MASKED) {
        masks = batch->fields[MASK_FIELD] + row * AES_BLOCK;
        random_fill(random_stream_for(config->seed, batch->first_trace + row, RANDOM_MASK), masks,
                    AES_BLOCK);
    }
    for (size_t byte = 0; byte < AES_BLOCK; byte++) {
        uint64_t sample = first_sample + byte * simulator->places.stride;
        uint8_t value = aes_sbox[states[0][byte]];
        if (masks) {
            value ^= masks[byte];
            add_leak(simulator, leaks, sample + config->sim.share_gap, masks[byte]);
        } else if (config->sim.leakage == LEAKAGE_LASTROUND_HD) {
            /* The register from which this ciphertext byte comes is overwritten by another. */
            uint8_t source = aes_shift_rows[byte];
            value = states[AES128_ROUNDS - 1][source] ^ states[AES128_ROUNDS][source];
        }
        add_leak(simulator, leaks, sample, value);
    }
}

/* Rounds down, to a grid that begins at 0. */
static inline int32_t convert_level(int32_t level, unsigned shift)
{
    level = level < 0 ? 0 : level;
    return (level < FULL_SCALE ? level : FULL_SCALE - 1) >> shift;
}

static void digitise(const int32_t *restrict levels, size_t count, uint64_t bits,
                     void *restrict samples, size_t first)
{
    unsigned shift = LEVEL_BITS - (unsigned)bits;
    if (bits <= 8) {
        for (size_t i = 0; i < count; i++)
            ((uint8_t *)samples)[first + i] = (uint8_t)convert_level(levels[i], shift);
    } else {
        for (size_t i = 0; i < count; i++)
            ((uint16_t *)samples)[first + i] = (uint16_t)convert_level(levels[i], shift);
    }
}

static void simulate_row(const struct simulator *simulator, size_t row)
{
    const struct capture_config *config = simulator->config;
    uint64_t trace = simulator->batch->first_trace + row;
    uint64_t jitter = config->sim.jitter;
    struct random_stream trigger = random_stream_for(config->seed, trace, RANDOM_JITTER);
    uint64_t start = random_next(&trigger) % (2 * jitter + 1); /* `jitter` is on time */
    struct leaks leaks = {0};
    encrypt_row(simulator, row, simulator->places.first + jitter - start, &leaks);

    struct random_stream stream = random_stream_for(config->seed, trace, RANDOM_NOISE);
    int32_t middle = FULL_SCALE / 2 + (FULL_SCALE >> config->sim.bits) / 2; /* rounds to nearest */
    for (uint64_t begin = 0; begin < config->samples; begin += STRETCH_SAMPLES) {
        size_t count = min_u64(STRETCH_SAMPLES, config->samples - begin);
        const int8_t *waveform = simulator->waveform + start + begin;
        int16_t noise[STRETCH_SAMPLES];
        int32_t levels[STRETCH_SAMPLES];
        gaussian_fill(&simulator->gaussian, &stream, noise, round_up(count, 4));
        for (size_t i = 0; i < count; i++)
            levels[i] = middle + waveform[i] * WAVEFORM_GAIN + noise[i] * simulator->noise_gain;
        for (size_t i = 0; i < leaks.count; i++) {
            if (range_contains((struct range){begin, begin + count}, leaks.at[i].sample))
                levels[leaks.at[i].sample - begin] += leaks.at[i].level;
        }
        digitise(levels, count, config->sim.bits, simulator->batch->samples,
                 row * config->samples + begin);
    }
}

static bool simulate_rows(void *context, size_t task, unsigned worker, struct error *error)
{
    (void)worker, (void)error;
    const struct simulator *simulator = context;
    struct range all = {0, simulator->batch->count};
    struct range rows = range_piece(all, simulator->task_rows, task);
    for (size_t row = rows.begin; row < rows.end; row++)
        simulate_row(simulator, row);
    return true;
}

/* A wrong ciphertext and a clipped trace are left for the capture loop to notice. */
static bool spoil_last_row(const struct capture_config *config, struct capture_batch *batch,
                           unsigned mishap, struct fault *fault)
{
    const size_t row = batch->count - 1;
    if (mishap == LOSS_WRONG_CIPHERTEXT) {
        batch->fields[CAPTURE_CIPHERTEXT]
                     [row * AES_BLOCK + (batch->first_trace + row) % AES_BLOCK] ^= 1;
        return true;
    }
    const int32_t spike = FULL_SCALE;
    digitise(&spike, 1, config->sim.bits, batch->samples, row * config->samples);
    if (mishap == SIM_CLIP)
        return true;
    batch->count--;
    return fail_attempt(fault, mishap == SIM_UNPLUG ? FAULT_UNPLUGGED : mishap,
                        "the simulator injected %s; lower its chance in capture.faults",
                        fault_names[mishap]);
}

static bool acquire(void *device, struct capture_batch *batch, struct fault *fault)
{
    struct simulator *simulator = device;
    simulator->batch = batch;
    unsigned mishap = NO_MISHAP;
    if (!mishaps_plan(&simulator->mishaps, batch, &mishap, fault)) {
        batch->count = 0;
        return false;
    }
    pool_run(simulator->pool, divide_up(batch->count, simulator->task_rows), simulate_rows,
             simulator, &fault->error); /* its tasks cannot fail */
    return mishap == NO_MISHAP || spoil_last_row(simulator->config, batch, mishap, fault);
}

const struct driver sim_driver = {
    .check = check,
    .describe = describe,
    .settings = settings,
    .open = open_simulator,
    .identify = identify,
    .acquire = acquire,
    .reconnect = reconnect,
    .close = close_simulator,
};
