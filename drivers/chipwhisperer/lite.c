#include "chipwhisperer/lite.h"

#include <math.h>
#include <stdio.h>

#include "chipwhisperer/bitstream.h"
#include "chipwhisperer/lite_clock.h"
#include "chipwhisperer/lite_fifo.h"
#include "chipwhisperer/naeusb.h"
#include "plan.h"
#include "rig.h"

enum {
    REGISTER_GAIN = 0,
    REGISTER_SETTINGS = 1,
    REGISTER_STATUS = 2,
    REGISTER_FIFO = 3,
    REGISTER_VERSION = 10,
    REGISTER_SAMPLES = 16,
    REGISTER_FIFO_BYTES = 18,
    REGISTER_OFFSET = 26,
    REGISTER_CLOCK_PINS = 38,
    REGISTER_TRIGGER_PINS = 39,
    REGISTER_ROUTING = 55,
};

enum {
    SETTING_RESET = 0x01,
    SETTING_HIGH_GAIN = 0x02,
    SETTING_TRIGGER_HIGH = 0x04,
    SETTING_ARM = 0x08,
    SETTING_TRIGGER_EDGE = 0x20,
};

enum {
    STATUS_WAITING = 0x01,
    STATUS_NOT_CAPTURING = 0x02,
    STATUS_OVERFLOW = 0x80,
};

#define REQUEST_CDC_SETTINGS 0x31
#define HARDWARE_TYPE_LITE 8
#define CLOCK_OUT_ON_HS2 0x43
#define TRIGGER_ON_TIO1 0x04U
#define ROUTE_UART 0x0102 /* RX on TIO1, TX on TIO2 */
#define ROUTE_NRST_LOW (UINT64_C(1) << 48)
#define MAX_LITE_SAMPLES 24400
#define LOW_GAIN_DB (-6.5)
#define HIGH_GAIN_DB 5.5
#define MAX_GAIN_DB 56.0
#define GAIN_STEP_DB (50 * 3.3 / 256)
#define GAIN_SETTLE_SECONDS 0.1

struct lite {
    struct chipwhisperer board;
    double adc_hz;
};

static const struct hardware_config *hardware_of(const struct scope *scope)
{
    return &scope->context->config->hardware;
}

static double gain_base(const struct hardware_config *hardware)
{
    return hardware->gain_db < HIGH_GAIN_DB ? LOW_GAIN_DB : HIGH_GAIN_DB;
}

static uint8_t gain_code(const struct hardware_config *hardware)
{
    return (uint8_t)nearbyint((hardware->gain_db - gain_base(hardware)) / GAIN_STEP_DB);
}

static bool uses_uart(const struct capture_config *config)
{
    return capture_has_texts(config) && !config->hardware.port;
}

static bool check(const struct capture_config *config, struct error *error)
{
    const struct hardware_config *hardware = &config->hardware;
    if (config->samples > MAX_LITE_SAMPLES)
        return fail_setting(error, "capture.samples",
                            "a ChipWhisperer-Lite holds %d samples; ask for fewer",
                            MAX_LITE_SAMPLES);
    if (hardware->gain_db < LOW_GAIN_DB || hardware->gain_db > MAX_GAIN_DB)
        return fail_setting(error, "capture.gain_db", "%g is out of range; choose from %g to %g",
                            hardware->gain_db, LOW_GAIN_DB, MAX_GAIN_DB);
    if (hardware->trigger_pin < 2 && uses_uart(config))
        return fail_setting(error, "capture.trigger_pin",
                            "TIO1 and TIO2 carry the scope's UART; choose tio3 or tio4, or reach "
                            "the target through capture.port");
    if (hardware->bitstream && !bitstream_check(hardware->bitstream, error)) {
        snprintf(error->setting, sizeof error->setting, "capture.bitstream");
        return false;
    }
    return lite_clock_check(hardware, error);
}

static void describe(const struct capture_config *config, struct capture_format *format)
{
    (void)config;
    format->type = VALUE_I16;
    format->scale = 1.0 / 1024;
    format->offset = -0.5;
    format->highest = 1023;
}

/* The gain and the clock are those that the scope really takes. */
static json_t *settings(const struct capture_config *config)
{
    const struct hardware_config *hardware = &config->hardware;
    const double gain_db = gain_base(hardware) + gain_code(hardware) * GAIN_STEP_DB;
    /* clang-format off */
    return json_pack("{sf sI sI sI ss ss}",
        "gain_db", round(100 * gain_db) / 100,
        "offset", (json_int_t)hardware->offset,
        "clock_hz", (json_int_t)llround(lite_clock_hz(hardware)),
        "samples_per_clock", (json_int_t)lite_samples_per_clock(hardware),
        "trigger", trigger_names[hardware->trigger],
        "trigger_pin", trigger_pin_names[hardware->trigger_pin]);
    /* clang-format on */
}

static bool set_armed(struct scope *scope, bool armed, struct fault *fault)
{
    static const uint8_t triggers[] = {
        [TRIGGER_RISING] = SETTING_TRIGGER_EDGE | SETTING_TRIGGER_HIGH,
        [TRIGGER_FALLING] = SETTING_TRIGGER_EDGE,
        [TRIGGER_HIGH] = SETTING_TRIGGER_HIGH,
        [TRIGGER_LOW] = 0,
    };
    const struct hardware_config *hardware = hardware_of(scope);
    const unsigned bits = triggers[hardware->trigger] | (armed ? SETTING_ARM : 0U) |
                          (hardware->gain_db < HIGH_GAIN_DB ? 0U : SETTING_HIGH_GAIN);
    return naeusb_write(scope, REGISTER_SETTINGS, bits, 1, fault);
}

/* Pins that the scope does not need are left floating, for whatever else drives them. */
static bool hold_reset(struct scope *scope, bool held, struct fault *fault)
{
    const uint64_t routing =
        (uses_uart(scope->context->config) ? ROUTE_UART : 0U) | (held ? ROUTE_NRST_LOW : 0);
    return naeusb_write(scope, REGISTER_ROUTING, routing, 8, fault);
}

static bool check_design(struct scope *scope, struct fault *fault)
{
    uint8_t version[6];
    return naeusb_read(scope, REGISTER_VERSION, version, sizeof version, fault) &&
           (version[1] >> 3 == HARDWARE_TYPE_LITE ||
            fail_attempt(fault, FAULT_FATAL,
                         "the FPGA of the %s holds some other design; set capture.bitstream to the "
                         "vendor's",
                         scope->usb.name));
}

static bool configure(struct scope *scope, struct fault *fault)
{
    const struct capture_config *config = scope->context->config;
    const struct hardware_config *hardware = &config->hardware;
    ((struct lite *)scope)->adc_hz =
        lite_clock_hz(hardware) * (double)lite_samples_per_clock(hardware);
    fault->kind = FAULT_FATAL;
    return buffer_reserve(&scope->raw, lite_fifo_bytes(config->samples) + 1, &fault->error) &&
           naeusb_greet(scope, fault) && bitstream_load(scope, fault) &&
           check_design(scope, fault) &&
           naeusb_write(scope, REGISTER_SETTINGS, SETTING_RESET, 1, fault) &&
           naeusb_write(scope, REGISTER_SETTINGS, 0, 1, fault) && set_armed(scope, false, fault) &&
           naeusb_write(scope, REGISTER_GAIN, gain_code(hardware), 1, fault) &&
           naeusb_write(scope, REGISTER_SAMPLES, config->samples, 4, fault) &&
           naeusb_write(scope, REGISTER_OFFSET, hardware->offset, 4, fault) &&
           naeusb_write(scope, REGISTER_TRIGGER_PINS, TRIGGER_ON_TIO1 << hardware->trigger_pin, 1,
                        fault) &&
           hold_reset(scope, false, fault) && lite_clock_start(scope, fault) &&
           naeusb_write(scope, REGISTER_CLOCK_PINS, CLOCK_OUT_ON_HS2, 1, fault) &&
           naeusb_out(scope, REQUEST_CDC_SETTINGS, 0, NULL, 0, fault) &&
           pause_unless(&scope->context->stopping, GAIN_SETTLE_SECONDS, fault);
}

/* The bit's rise empties the FIFO. Both a fetch and a recovery leave it low. */
static bool arm(struct scope *scope, struct fault *fault)
{
    return set_armed(scope, true, fault);
}

static bool poll(struct scope *scope, bool *has_triggered, struct fault *fault)
{
    uint8_t status = 0;
    const bool ok = naeusb_read(scope, REGISTER_STATUS, &status, 1, fault);
    *has_triggered = !(status & STATUS_WAITING);
    return ok;
}

/* The status looks finished during the offset too, and disarming would cut the capture short. */
static bool await_end(struct scope *scope, struct fault *fault)
{
    const struct capture_config *config = scope->context->config;
    const double adc_hz = ((struct lite *)scope)->adc_hz;
    uint8_t status = 0;
    double seconds = (double)(config->hardware.offset + config->samples) / adc_hz;
    for (int polls = 0; polls < 3 && !(status & STATUS_NOT_CAPTURING); polls++) {
        if (!pause_unless(&scope->context->stopping, seconds, fault) ||
            !naeusb_read(scope, REGISTER_STATUS, &status, 1, fault))
            return false;
        seconds = MAX_LITE_SAMPLES / adc_hz; /* it always fills the whole FIFO */
    }
    if (status & STATUS_OVERFLOW)
        return fail_attempt(fault, LOSS_OVERRUN,
                            "the FIFO of the %s overflowed; lower capture.clock_hz, or plug it in "
                            "again",
                            scope->usb.name);
    bool is_locked = false;
    return lite_clock_is_locked(scope, &is_locked, fault) &&
           ((is_locked && (status & STATUS_NOT_CAPTURING)) ||
            fail_attempt(fault, LOSS_SHORT_READ,
                         "the clock of the %s failed during a trace; plug it in again",
                         scope->usb.name));
}

static bool fetch(struct scope *scope, void *samples, struct fault *fault)
{
    const size_t count = scope->context->config->samples;
    uint8_t held[4];
    if (!await_end(scope, fault) || !set_armed(scope, false, fault) ||
        !naeusb_read(scope, REGISTER_FIFO_BYTES, held, sizeof held, fault))
        return false;
    const size_t size = min_u64(get_le32(held), lite_fifo_bytes(count)) + 1;
    return naeusb_read(scope, REGISTER_FIFO, scope->raw.data, size, fault) &&
           (lite_fifo_unpack(scope->raw.data, size, samples, count) ||
            fail_attempt(fault, LOSS_SHORT_READ, "the %s sent no whole trace; plug it in again",
                         scope->usb.name));
}

static bool recover(struct scope *scope, struct fault *fault)
{
    bool is_locked = false;
    return usb_drain(&scope->usb, fault) && set_armed(scope, false, fault) &&
           lite_clock_is_locked(scope, &is_locked, fault) &&
           (is_locked || lite_clock_start(scope, fault));
}

static const struct scope_type lite_scope = {
    .size = sizeof(struct lite),
    .configure = configure,
    .arm = arm,
    .poll = poll,
    .fetch = fetch,
    .recover = recover,
    .open_uart = naeusb_open_uart,
    .hold_reset = hold_reset,
};

const struct driver lite_driver = {
    .check = check,
    .describe = describe,
    .settings = settings,
    .scope = &lite_scope,
    RIG_OPERATIONS,
};
