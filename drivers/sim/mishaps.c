#include "sim/mishaps.h"

#include "base/clock.h"

/* The scope's own memory holds this long a run of traces, and no more than so many. */
#define MEMORY_SECONDS 0.1
#define MOST_IN_MEMORY 16384

static double total_chance(const struct sim_config *sim)
{
    double total = 0;
    for (size_t kind = 0; kind < SIM_FAULTS; kind++)
        total += sim->fault_chances[kind];
    return total;
}

bool mishaps_check(const struct sim_config *sim, struct error *error)
{
    return total_chance(sim) <= 1 + 1e-9 ||
           fail_setting(error, "capture.faults",
                        "the chances add up to %g, but an attempt meets one fault at most; lower "
                        "them to 1 in all",
                        total_chance(sim));
}

json_t *mishaps_describe(const struct sim_config *sim)
{
    json_t *faults = total_chance(sim) > 0 ? json_object() : NULL;
    for (size_t kind = 0; kind < SIM_FAULTS; kind++) {
        if (sim->fault_chances[kind] > 0)
            json_object_set_new(faults, fault_names[kind], json_real(sim->fault_chances[kind]));
    }
    return json_pack("{so* so*}", "faults", faults, "rate_hz",
                     sim->rate_hz > 0 ? json_real(sim->rate_hz) : NULL);
}

static bool keep_time(struct mishaps *mishaps, double rate, struct capture_batch *batch,
                      struct fault *fault)
{
    const double next = mishaps->start + (double)mishaps->attempts / rate;
    if (!pause_unless(&mishaps->context->stopping, next - clock_seconds(), fault))
        return false;
    const uint64_t due = (uint64_t)((clock_seconds() - mishaps->start) * rate) + 1;
    const uint64_t waiting = max_u64(due, mishaps->attempts + 1) - mishaps->attempts;
    const uint64_t kept =
        min_u64(waiting, min_u64((uint64_t)(MEMORY_SECONDS * rate) + 1, MOST_IN_MEMORY));
    batch->overruns = waiting - kept;
    batch->count = min_u64(batch->count, kept);
    return true;
}

static unsigned draw_fault(struct mishaps *mishaps, const struct sim_config *sim)
{
    double draw = (double)(random_next(&mishaps->chance) >> 11) * 0x1p-53;
    unsigned kind = 0;
    for (; kind < SIM_FAULTS && draw >= sim->fault_chances[kind]; kind++)
        draw -= sim->fault_chances[kind];
    return kind;
}

bool mishaps_plan(struct mishaps *mishaps, struct capture_batch *batch, unsigned *last,
                  struct fault *fault)
{
    const struct capture_config *config = mishaps->context->config;
    if (!mishaps->has_begun) {
        mishaps->has_begun = true;
        mishaps->start = clock_seconds();
        mishaps->chance = random_stream_for(config->seed, batch->first_trace, RANDOM_FAULT);
    }
    if (config->sim.rate_hz > 0 && !keep_time(mishaps, config->sim.rate_hz, batch, fault))
        return false;
    *last = NO_MISHAP;
    size_t count = total_chance(&config->sim) > 0 ? 0 : batch->count;
    for (; count < batch->count && *last == NO_MISHAP; count++)
        *last = draw_fault(mishaps, &config->sim);
    batch->count = count;
    mishaps->attempts += batch->overruns + count;
    return true;
}
