#include "chipwhisperer/lite_clock.h"

#include <math.h>

#include "chipwhisperer/naeusb.h"

#define REGISTER_CLOCKS 6

/* Its two middle bytes are the generator's multiplier and divider, each less one. */
enum {
    ADC_TIMES_ONE = 0x02,
    ADC_RESET = 0x10,
    GENERATOR_LOCKED = 0x20,
    ADC_LOCKED = 0x40,
    GENERATOR_LOAD = 0x01 << 24,
    GENERATOR_RESET = 0x04 << 24,
};

#define SYSTEM_HZ 96e6
#define SLOWEST_HZ 3.2e6
#define FASTEST_ADC_HZ 105e6
#define LOCK_POLLS 10
#define LOCK_POLL_SECONDS 0.01
#define LOCK_TRIES 5

struct ratio {
    uint32_t multiplier, divider;
};

/* Of equally good ones the first, which is also the vendor's choice. */
static struct ratio nearest_ratio(const struct hardware_config *hardware)
{
    struct ratio best = {2, 1};
    double least = INFINITY;
    for (uint32_t multiplier = 2; multiplier <= 256; multiplier++) {
        for (uint32_t divider = 1; divider <= 255; divider++) {
            const double miss = fabs((double)hardware->clock_hz - SYSTEM_HZ * multiplier / divider);
            if (miss < least) {
                least = miss;
                best = (struct ratio){multiplier, divider};
            }
        }
    }
    return best;
}

double lite_clock_hz(const struct hardware_config *hardware)
{
    const struct ratio ratio = nearest_ratio(hardware);
    return SYSTEM_HZ * ratio.multiplier / ratio.divider;
}

uint64_t lite_samples_per_clock(const struct hardware_config *hardware)
{
    return hardware->samples_per_clock ? hardware->samples_per_clock : 4;
}

bool lite_clock_check(const struct hardware_config *hardware, struct error *error)
{
    const uint64_t factor = lite_samples_per_clock(hardware);
    if (factor != 1 && factor != 4)
        return fail_setting(error, "capture.samples_per_clock",
                            "a ChipWhisperer-Lite cannot do that; choose 1 or 4");
    const double hz = (double)hardware->clock_hz;
    return (hz >= SLOWEST_HZ && hz * (double)factor <= FASTEST_ADC_HZ) ||
           fail_setting(error, "capture.clock_hz",
                        "with samples_per_clock = %u, a ChipWhisperer-Lite makes %.0f to %.0f Hz; "
                        "choose among those",
                        (unsigned)factor, SLOWEST_HZ, FASTEST_ADC_HZ / (double)factor);
}

static bool pulse(struct scope *scope, uint32_t settings, uint32_t bit, struct fault *fault)
{
    return naeusb_write(scope, REGISTER_CLOCKS, settings | bit, 4, fault) &&
           naeusb_write(scope, REGISTER_CLOCKS, settings, 4, fault);
}

static bool read_locks(struct scope *scope, uint8_t locks, bool *is_locked, struct fault *fault)
{
    uint8_t clocks[4] = {0};
    const bool ok = naeusb_read(scope, REGISTER_CLOCKS, clocks, sizeof clocks, fault);
    *is_locked = (clocks[0] & locks) == locks;
    return ok;
}

bool lite_clock_is_locked(struct scope *scope, bool *is_locked, struct fault *fault)
{
    return read_locks(scope, GENERATOR_LOCKED | ADC_LOCKED, is_locked, fault);
}

static bool await_locks(struct scope *scope, uint8_t locks, bool *is_locked, struct fault *fault)
{
    *is_locked = false;
    for (int polls = 0; !*is_locked && polls < LOCK_POLLS; polls++) {
        if (!pause_unless(&scope->context->stopping, LOCK_POLL_SECONDS, fault) ||
            !read_locks(scope, locks, is_locked, fault))
            return false;
    }
    return true;
}

/* A reset makes the generator forget its ratio, and the ADC can lock only to a steady generator. */
bool lite_clock_start(struct scope *scope, struct fault *fault)
{
    const struct hardware_config *hardware = &scope->context->config->hardware;
    const struct ratio ratio = nearest_ratio(hardware);
    const uint32_t settings = (lite_samples_per_clock(hardware) == 1 ? ADC_TIMES_ONE : 0U) |
                              (ratio.multiplier - 1) << 8 | (ratio.divider - 1) << 16;
    bool is_locked = false;
    for (int tries = 0; !is_locked && tries < LOCK_TRIES; tries++) {
        if (!pulse(scope, settings, GENERATOR_RESET, fault) ||
            !pulse(scope, settings, GENERATOR_LOAD, fault) ||
            !await_locks(scope, GENERATOR_LOCKED, &is_locked, fault))
            return false;
        if (is_locked && !(pulse(scope, settings, ADC_RESET, fault) &&
                           await_locks(scope, GENERATOR_LOCKED | ADC_LOCKED, &is_locked, fault)))
            return false;
    }
    return is_locked || fail_attempt(fault, LOSS_SHORT_READ,
                                     "the clocks of the %s do not lock; plug it in again, or "
                                     "choose another capture.clock_hz",
                                     scope->usb.name);
}
