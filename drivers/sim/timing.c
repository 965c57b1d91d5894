#include "sim/timing.h"

#include <inttypes.h>

#include "random.h"

/* The ten rounds, with the length of one round idle before and after them. */
#define PERIODS (AES128_ROUNDS + 2)
#define SAMPLES_PER_CLOCK 8

static uint64_t round_length(const struct capture_config *config)
{
    return config->samples / PERIODS;
}

/* Spreads the bytes over the first half of a round, but so that no mask falls on another byte. */
static uint64_t byte_stride(const struct capture_config *config, uint64_t share_gap)
{
    uint64_t stride = max_u64(round_length(config) / 2 / AES_BLOCK, 1);
    while (share_gap > 0 && share_gap % stride == 0 && share_gap / stride < AES_BLOCK)
        stride++;
    return stride;
}

/* From the first leaking sample to the last, both included. */
static uint64_t leak_span(const struct capture_config *config, uint64_t share_gap)
{
    return (AES_BLOCK - 1) * byte_stride(config, share_gap) + 1 + share_gap;
}

bool timing_check(const struct capture_config *config, struct error *error)
{
    uint64_t samples = config->samples;
    uint64_t gap = config->sim.share_gap;
    if (samples < AES_BLOCK)
        return fail_setting(error, "capture.samples",
                            "%" PRIu64 " samples are too few, since each key byte leaks at a "
                            "sample of its own; set capture.samples to %d or more",
                            samples, AES_BLOCK);
    if (gap >= samples || leak_span(config, gap) > samples)
        return fail_setting(error, "capture.share_gap",
                            "a share_gap of %" PRIu64 " does not let both shares of every byte fit "
                            "in %" PRIu64 " samples; lower it or raise capture.samples",
                            gap, samples);
    uint64_t most_jitter = (samples - leak_span(config, gap)) / 2;
    if (config->sim.jitter > most_jitter)
        return fail_setting(error, "capture.jitter",
                            "a jitter of %" PRIu64 " would shift leaks out of a trace of %" PRIu64
                            " samples; set it to %" PRIu64 " or less, or raise capture.samples",
                            config->sim.jitter, samples, most_jitter);
    return true;
}

struct leak_places timing_place_leaks(const struct capture_config *config)
{
    const struct sim_config *sim = &config->sim;
    uint64_t round = sim->leakage == LEAKAGE_LASTROUND_HD ? AES128_ROUNDS : 1;
    uint64_t latest = config->samples - leak_span(config, sim->share_gap) - sim->jitter;
    return (struct leak_places){
        .first = min_u64(max_u64(round * round_length(config), sim->jitter), latest),
        .stride = byte_stride(config, sim->share_gap),
    };
}

static int activity_at(int64_t sample, int64_t round_samples)
{
    /* By eighths of a round: SubBytes, ShiftRows, MixColumns and AddRoundKey. */
    static const int8_t steps[] = {24, 24, 24, 24, -8, 52, 52, -32};
    const int idle = -64;
    int64_t round = sample / round_samples;
    if (round < 1 || round > AES128_ROUNDS)
        return idle;
    return steps[sample % round_samples * (int64_t)COUNT_OF(steps) / round_samples];
}

/* Each clock cycle draws a pulse of its own height, as different instructions do. This also gives
 * alignment a pattern that does not repeat. */
static int ripple_at(int64_t sample)
{
    static const int8_t pulse[SAMPLES_PER_CLOCK] = {16, 9, -2, -8, -7, -5, -3, 0};
    struct random_stream cycle = {(uint64_t)sample / SAMPLES_PER_CLOCK};
    int height = 32 + (int)(random_next(&cycle) >> 59);
    return pulse[(uint64_t)sample % SAMPLES_PER_CLOCK] * height / 16;
}

int8_t *timing_draw_waveform(const struct capture_config *config, struct error *error)
{
    size_t length = config->samples + 2 * config->sim.jitter;
    int8_t *waveform = allocate(length, sizeof *waveform, error);
    for (size_t i = 0; waveform && i < length; i++) {
        int64_t sample = (int64_t)i - (int64_t)config->sim.jitter;
        waveform[i] =
            (int8_t)(activity_at(sample, (int64_t)round_length(config)) + ripple_at(sample));
    }
    return waveform;
}
