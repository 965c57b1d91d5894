#include "chipwhisperer/nano.h"

#include <inttypes.h>
#include <math.h>

#include "chipwhisperer/naeusb.h"
#include "rig.h"

enum {
    REQUEST_PINS = 0x25,
    REQUEST_TARGET_CLOCK = 0x27,
    REQUEST_ADC_CLOCK = 0x28,
    REQUEST_ARM = 0x29,
    REQUEST_SAMPLES = 0x2a,
    REQUEST_GLITCH = 0x2c,
};

enum {
    PINS_OUTPUT = 1,
    PINS_INPUT = 2,
    PINS_LOW = 3,
};

#define PIN_NRST 0x40
#define MAX_NANO_SAMPLES 100000
#define BASE_CLOCK_HZ 240000000
#define MAX_DIVIDER 64
#define CLOCK_TOLERANCE 0.02 /* lets the usual 7.37 MHz stand for 7.5, as a UART does */

/* 0 if none comes near. */
static uint8_t clock_divider(const struct hardware_config *hardware)
{
    for (uint8_t divider = 1; divider <= MAX_DIVIDER; divider *= 2) {
        if (fabs((double)BASE_CLOCK_HZ / divider / (double)hardware->clock_hz - 1) <=
            CLOCK_TOLERANCE)
            return divider;
    }
    return 0;
}

static uint64_t samples_per_clock(const struct hardware_config *hardware)
{
    return hardware->samples_per_clock ? hardware->samples_per_clock : 1;
}

static bool check(const struct capture_config *config, struct error *error)
{
    const uint8_t divider = clock_divider(&config->hardware);
    if (config->samples > MAX_NANO_SAMPLES)
        return fail_setting(error, "capture.samples",
                            "a ChipWhisperer-Nano holds %d samples; ask for fewer",
                            MAX_NANO_SAMPLES);
    if (!divider)
        return fail_setting(error, "capture.clock_hz",
                            "a ChipWhisperer-Nano cannot make %" PRIu64 " Hz; choose from 3.75e6, "
                            "7.5e6, 15e6, 30e6, 60e6, 120e6 and 240e6",
                            config->hardware.clock_hz);
    return divider % samples_per_clock(&config->hardware) == 0 ||
           fail_setting(error, "capture.samples_per_clock",
                        "a ChipWhisperer-Nano cannot do that at this clock; choose a power of two "
                        "up to %u",
                        divider);
}

static void describe(const struct capture_config *config, struct capture_format *format)
{
    (void)config;
    format->type = VALUE_U8;
    format->scale = 1.0 / 256;
    format->offset = -0.5;
    format->highest = 255;
}

static json_t *settings(const struct capture_config *config)
{
    const struct hardware_config *hardware = &config->hardware;
    return json_pack("{sI sI}", "clock_hz",
                     (json_int_t)(BASE_CLOCK_HZ / max_u64(clock_divider(hardware), 1)),
                     "samples_per_clock", (json_int_t)samples_per_clock(hardware));
}

static bool configure(struct scope *scope, struct fault *fault)
{
    const struct capture_config *config = scope->context->config;
    const uint8_t divider = clock_divider(&config->hardware);
    const uint8_t target_clock[3] = {divider};
    /* The divider, the internal source, and enabled. */
    const uint8_t adc_clock[5] = {(uint8_t)(divider / samples_per_clock(&config->hardware)), [4] =
                                                                                                 1};
    const uint8_t no_glitch[8] = {0};
    uint8_t samples[4];
    put_le32(samples, (uint32_t)config->samples);
    return naeusb_greet(scope, fault) &&
           naeusb_out(scope, REQUEST_ADC_CLOCK, 0, adc_clock, sizeof adc_clock, fault) &&
           naeusb_out(scope, REQUEST_TARGET_CLOCK, 0, target_clock, sizeof target_clock, fault) &&
           naeusb_out(scope, REQUEST_SAMPLES, 0, samples, sizeof samples, fault) &&
           naeusb_out(scope, REQUEST_GLITCH, 0, no_glitch, sizeof no_glitch, fault);
}

static bool arm(struct scope *scope, struct fault *fault)
{
    return naeusb_out(scope, REQUEST_ARM, 1, NULL, 0, fault);
}

static bool poll(struct scope *scope, bool *has_triggered, struct fault *fault)
{
    uint8_t is_done = 0;
    const bool ok = naeusb_in(scope, REQUEST_ARM, 0, &is_done, 1, fault);
    *has_triggered = is_done != 0;
    return ok;
}

static bool fetch(struct scope *scope, void *samples, struct fault *fault)
{
    return naeusb_read(scope, 0, samples, scope->context->config->samples, fault);
}

/* It cannot be disarmed, but arming starts it afresh. */
static bool recover(struct scope *scope, struct fault *fault)
{
    return usb_drain(&scope->usb, fault);
}

static bool set_reset_pin(struct scope *scope, uint16_t mode, struct fault *fault)
{
    return naeusb_out(scope, REQUEST_PINS, mode, (uint8_t[]){PIN_NRST, 0}, 2, fault);
}

static bool hold_reset(struct scope *scope, bool held, struct fault *fault)
{
    return held ? set_reset_pin(scope, PINS_OUTPUT, fault) && set_reset_pin(scope, PINS_LOW, fault)
                : set_reset_pin(scope, PINS_INPUT, fault);
}

static const struct scope_type nano_scope = {
    .size = sizeof(struct chipwhisperer),
    .configure = configure,
    .arm = arm,
    .poll = poll,
    .fetch = fetch,
    .recover = recover,
    .open_uart = naeusb_open_uart,
    .hold_reset = hold_reset,
};

const struct driver nano_driver = {
    .check = check,
    .describe = describe,
    .settings = settings,
    .scope = &nano_scope,
    RIG_OPERATIONS,
};
