#include "scpi/scpi.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "plan.h"
#include "rig.h"
#include "scpi/replies.h"
#include "scpi/usbtmc.h"

#define MAX_ANSWER_BYTES 512
#define POLL_SECONDS 0.001

struct instrument {
    struct scope scope;
    const struct scpi_profile *profile;
    char answer[MAX_ANSWER_BYTES + 1]; /* to the last query */
    struct usbtmc link;
};

static bool check(const struct capture_config *config, struct error *error)
{
    if (!config->hardware.profile)
        return fail_setting(error, "capture.driver",
                            "scpi needs the scope's commands; add profile = FILE, made after the "
                            "example in configs/profiles");
    return config->hardware.port || !capture_has_texts(config) ||
           fail_setting(error, "capture.driver",
                        "an oscilloscope has no line to the target; add port = DEVICE, as "
                        "/dev/ttyUSB0, or target = none");
}

static void describe(const struct capture_config *config, struct capture_format *format)
{
    const struct scpi_profile *profile = config->hardware.profile;
    format->type = profile->stored.type;
    format->scale = 1;
    format->lowest = profile->lowest;
    format->highest = profile->highest;
}

static json_t *settings(const struct capture_config *config)
{
    return json_pack("{so}", "profile", scpi_profile_to_json(config->hardware.profile));
}

static bool send_command(struct instrument *instrument, const char *text, struct fault *fault)
{
    char command[2 * MAX_COMMAND_LENGTH] = "";
    for (const char *place; (place = strstr(text, SAMPLES_PLACEHOLDER));) {
        text_append(command, sizeof command, "%.*s%" PRIu64, (int)(place - text), text,
                    instrument->scope.context->config->samples);
        text = place + strlen(SAMPLES_PLACEHOLDER);
    }
    text_append(command, sizeof command, "%s", text);
    return usbtmc_send(&instrument->link, command, fault);
}

static bool ask(struct instrument *instrument, const char *query, struct fault *fault)
{
    size_t size = 0;
    if (!send_command(instrument, query, fault) ||
        !usbtmc_receive(&instrument->link, (uint8_t *)instrument->answer, MAX_ANSWER_BYTES, &size,
                        fault)) {
        error_prefix(&fault->error, "no answer to %s, which the profile may have wrong", query);
        return false;
    }
    if (size == MAX_ANSWER_BYTES)
        return fail_attempt(fault, LOSS_SHORT_READ,
                            "the answer to %s is too long; check the profile", query);
    while (size > 0 && isspace((unsigned char)instrument->answer[size - 1]))
        size--;
    instrument->answer[size] = '\0';
    return true;
}

/* The answer to a query among them, as to *OPC?, is only waited for. */
static bool send_all(struct instrument *instrument, enum profile_key key, struct fault *fault)
{
    const struct names *commands = &instrument->profile->values[key];
    for (size_t i = 0; i < commands->count; i++) {
        const char *text = commands->items[i];
        if (!(strchr(text, '?') ? ask(instrument, text, fault)
                                : send_command(instrument, text, fault)))
            return false;
    }
    return true;
}

static bool answer_is_among(const struct instrument *instrument, enum profile_key key)
{
    const struct names *answers = &instrument->profile->values[key];
    for (size_t i = 0; i < answers->count; i++) {
        if (strcasecmp(instrument->answer, answers->items[i]) == 0)
            return true;
    }
    return false;
}

static bool check_identity(struct instrument *instrument, struct fault *fault)
{
    const struct names *identity = &instrument->profile->values[PROFILE_IDENTITY];
    if (!ask(instrument, "*IDN?", fault))
        return false;
    char *firmware = instrument->scope.firmware;
    firmware[0] = '\0';
    text_append(firmware, sizeof instrument->scope.firmware, "%s", instrument->answer);
    return !identity->count || strcasestr(instrument->answer, identity->items[0]) ||
           fail_attempt(fault, FAULT_FATAL,
                        "the profile is for \"%s\", but the instrument is \"%s\"; choose another "
                        "capture.profile or capture.serial",
                        identity->items[0], instrument->answer);
}

/* An instrument skips a command that it does not understand, and only notes that in a queue. */
static bool check_errors(struct instrument *instrument, struct fault *fault)
{
    if (!instrument->profile->values[PROFILE_ERRORS].count)
        return true;
    if (!send_all(instrument, PROFILE_ERRORS, fault))
        return false;
    char *end;
    return (strtol(instrument->answer, &end, 10) == 0 && end > instrument->answer) ||
           fail_attempt(fault, FAULT_FATAL,
                        "the %s reports %s after the setup; correct the profile's commands",
                        instrument->scope.usb.name, instrument->answer);
}

/* Leaves *sum alone if the profile lacks the key. */
static bool sum_numbers(struct instrument *instrument, enum profile_key key, double *sum,
                        struct fault *fault)
{
    const struct names *terms = &instrument->profile->values[key];
    for (size_t i = 0; i < terms->count; i++) {
        const bool is_query = strchr(terms->items[i], '?') != NULL;
        if (is_query && !ask(instrument, terms->items[i], fault))
            return false;
        const char *text = is_query ? instrument->answer : terms->items[i];
        double term = 0;
        if (!scpi_parse_number(text, &term) || (key == PROFILE_SCALE && term == 0))
            return fail_attempt(fault, FAULT_FATAL,
                                "%s gives \"%s\", which cannot be the %s; correct the profile",
                                terms->items[i], text, profile_key_names[key]);
        *sum = i ? *sum + term : term;
    }
    return true;
}

static size_t trace_bytes(const struct instrument *instrument)
{
    return instrument->scope.context->config->samples *
           value_size(instrument->profile->stored.type);
}

static bool configure(struct scope *scope, struct fault *fault)
{
    struct instrument *instrument = (struct instrument *)scope;
    instrument->profile = scope->context->config->hardware.profile;
    instrument->link.usb = &scope->usb;
    instrument->link.is_reading = false;
    double scale = 1;
    double zero_code = 0;
    double offset = 0;
    fault->kind = FAULT_FATAL;
    if (!buffer_reserve(&scope->raw, trace_bytes(instrument) + MAX_ANSWER_BYTES, &fault->error) ||
        !usb_drain(&scope->usb, fault) || !check_identity(instrument, fault) ||
        !send_all(instrument, PROFILE_SETUP, fault) || !check_errors(instrument, fault) ||
        !sum_numbers(instrument, PROFILE_SCALE, &scale, fault) ||
        !sum_numbers(instrument, PROFILE_ZERO_CODE, &zero_code, fault) ||
        !sum_numbers(instrument, PROFILE_OFFSET, &offset, fault))
        return false;
    scope->scale = scale;
    scope->offset = offset - zero_code * scale;
    return true;
}

/* Until it says that it is armed, a scope may still report the last trace as done. */
static bool arm(struct scope *scope, struct fault *fault)
{
    struct instrument *instrument = (struct instrument *)scope;
    if (!send_all(instrument, PROFILE_ARM, fault))
        return false;
    const double limit = clock_seconds() + scope->context->config->hardware.timeout_seconds;
    for (;;) {
        const bool is_late = clock_seconds() > limit;
        if (!send_all(instrument, PROFILE_ARMED, fault))
            return false;
        if (answer_is_among(instrument, PROFILE_ARMED_ANSWER))
            return true;
        if (is_late)
            return fail_attempt(fault, LOSS_TRIGGER_TIMEOUT,
                                "the %s says \"%s\", and never that it is armed; check arm and "
                                "armed_answer in the profile",
                                scope->usb.name, instrument->answer);
        if (!pause_unless(&scope->context->stopping, POLL_SECONDS, fault))
            return false;
    }
}

static bool poll(struct scope *scope, bool *has_triggered, struct fault *fault)
{
    struct instrument *instrument = (struct instrument *)scope;
    const bool ok = send_all(instrument, PROFILE_DONE, fault);
    *has_triggered = ok && answer_is_among(instrument, PROFILE_DONE_ANSWER);
    return ok;
}

static bool fetch(struct scope *scope, void *samples, struct fault *fault)
{
    struct instrument *instrument = (struct instrument *)scope;
    const struct scpi_profile *profile = instrument->profile;
    const size_t wanted = trace_bytes(instrument);
    const size_t capacity = wanted + MAX_ANSWER_BYTES;
    size_t size = 0;
    if (!send_all(instrument, PROFILE_FETCH, fault) ||
        !send_command(instrument, profile->values[PROFILE_DATA].items[0], fault) ||
        !usbtmc_receive(&instrument->link, scope->raw.data, capacity, &size, fault))
        return false;
    struct range data;
    const bool is_block = size < capacity && scpi_find_block(scope->raw.data, size, &data);
    if (!is_block || range_length(data) != wanted)
        return fail_attempt(
            fault, LOSS_SHORT_READ,
            "the %s sent %s%" PRIu64 " bytes %s, where a block of %zu was due; check "
            "capture.samples, and the profile's commands and type",
            scope->usb.name, size == capacity ? "at least " : "",
            is_block ? range_length(data) : size, is_block ? "in a block" : "in all", wanted);
    memcpy(samples, (uint8_t *)scope->raw.data + data.begin, wanted);
    if (profile->stored.big_endian)
        swap_byte_order(samples, profile->stored.type, scope->context->config->samples);
    return true;
}

static bool recover(struct scope *scope, struct fault *fault)
{
    return usbtmc_clear(&((struct instrument *)scope)->link, fault);
}

static const struct scope_type scpi_scope = {
    .size = sizeof(struct instrument),
    .configure = configure,
    .arm = arm,
    .poll = poll,
    .fetch = fetch,
    .recover = recover,
};

const struct driver scpi_driver = {
    .check = check,
    .describe = describe,
    .settings = settings,
    .scope = &scpi_scope,
    RIG_OPERATIONS,
};
