#include "rig.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "plan.h"
#include "target/serial_port.h"
#include "target/target.h"
#include "usb/attached.h"

#define POLL_SECONDS 0.0005
#define RESET_SECONDS 0.05
#define BOOT_SECONDS 0.2
#define RETRY_SECONDS 0.1

struct rig {
    const struct driver_context *context;
    const struct hardware_config *hardware;
    const struct scope_type *type;
    struct scope *scope;
    struct serial_port port;
    struct target target;
    char serial[USB_TEXT_SIZE]; /* of the first scope found, which alone may come back */
    bool is_fresh;              /* no attempt has been made since it was configured */
};

static bool has_target(const struct rig *rig)
{
    return capture_has_texts(rig->context->config);
}

static bool reset_target(struct rig *rig, struct fault *fault)
{
    struct fault ignored; /* a stop must not leave the target held */
    if (!rig->type->hold_reset(rig->scope, true, fault))
        return false;
    pause_unless(&rig->context->stopping, RESET_SECONDS, &ignored);
    return rig->type->hold_reset(rig->scope, false, fault) &&
           pause_unless(&rig->context->stopping, BOOT_SECONDS, fault);
}

static bool connect_target(struct rig *rig, struct fault *fault)
{
    rig->target = (struct target){.context = rig->context, .line = &rig->port.line};
    if (has_target(rig) && !rig->hardware->port)
        rig->target.line = rig->type->open_uart(rig->scope, target_baud(rig->hardware), fault);
    return rig->target.line &&
           (rig->hardware->target_reset == RESET_NEVER || reset_target(rig, fault));
}

static bool connect_all(struct rig *rig, struct fault *fault)
{
    const struct hardware_config *hardware = rig->hardware;
    fault->kind = FAULT_UNPLUGGED;
    if (!usb_open_scope(&rig->scope->usb, rig->context->config->driver,
                        *rig->serial ? rig->serial : hardware->serial, &fault->error) ||
        (hardware->port &&
         !serial_port_open(&rig->port, hardware->port, target_baud(hardware), &fault->error)))
        return false;
    memcpy(rig->serial, rig->scope->usb.serial, sizeof rig->serial);
    rig->scope->usb.timeout_seconds = hardware->timeout_seconds;
    rig->is_fresh = true;
    return rig->type->configure(rig->scope, fault) && connect_target(rig, fault);
}

static void disconnect_all(struct rig *rig)
{
    usb_close(&rig->scope->usb);
    serial_port_close(&rig->port);
}

void *rig_open(const struct driver_context *context, struct capture_format *format,
               struct error *error)
{
    const struct scope_type *type = driver_for(context->config)->scope;
    struct scope *scope = allocate(1, type->size, error);
    struct rig *rig = scope ? allocate(1, sizeof *rig, error) : NULL;
    if (!rig) {
        free(scope);
        return NULL;
    }
    *scope = (struct scope){.context = context, .scale = format->scale, .offset = format->offset};
    *rig = (struct rig){
        .context = context, .hardware = &context->config->hardware, .type = type, .scope = scope};
    struct fault fault = {0};
    if (!connect_all(rig, &fault)) {
        *error = fault.error;
        rig_close(rig);
        return NULL;
    }
    format->scale = scope->scale;
    format->offset = scope->offset;
    return rig;
}

bool rig_reconnect(void *device, struct fault *fault)
{
    struct rig *rig = device;
    const double scale = rig->scope->scale;
    const double offset = rig->scope->offset;
    disconnect_all(rig);
    const bool connected = connect_all(rig, fault);
    const bool is_same = rig->scope->scale == scale && rig->scope->offset == offset;
    return is_same
               ? connected
               : fail_attempt(fault, FAULT_FATAL,
                              "the %s came back with another vertical scale; have the profile's "
                              "setup commands set it",
                              rig->scope->usb.name);
}

void rig_close(void *device)
{
    struct rig *rig = device;
    disconnect_all(rig);
    buffer_free(&rig->scope->raw);
    free(rig->scope);
    free(rig);
}

json_t *rig_identify(const void *device)
{
    const struct rig *rig = device;
    const struct scope *scope = rig->scope;
    json_t *facts = json_pack("{so so so}", "scope", json_text(scope->usb.name), "serial",
                              json_text(rig->serial), "firmware", json_text(scope->firmware));
    if (rig->hardware->port)
        json_object_set_new(facts, "port", json_text(rig->hardware->port));
    if (has_target(rig)) {
        json_object_set_new(facts, "baud", json_integer(target_baud(rig->hardware)));
        json_object_set_new(facts, "check_answers",
                            json_boolean(rig->context->config->check_answers == FLAG_TRUE));
    }
    return facts;
}

static bool recover(struct rig *rig, struct fault *fault)
{
    rig->target.is_in_step = false;
    return rig->type->recover(rig->scope, fault) &&
           (rig->hardware->target_reset != RESET_AFTER_LOSS || reset_target(rig, fault));
}

/* A scope that has triggered before the text is sent holds a trace of something else. */
static bool send_text(struct rig *rig, const uint8_t *plaintext, struct fault *fault)
{
    bool has_triggered = false;
    if (!rig->type->poll(rig->scope, &has_triggered, fault))
        return false;
    if (has_triggered)
        return fail_attempt(fault, LOSS_TRIGGER_TIMEOUT,
                            "the scope triggered before the target had its text; check the "
                            "trigger's wire and settings");
    return target_send(&rig->target, plaintext, fault);
}

static bool await_trigger(struct rig *rig, double limit, struct fault *fault)
{
    for (;;) {
        const bool is_late =
            clock_seconds() > limit; /* before looking, since we may be the slow one */
        bool has_triggered = false;
        if (!rig->type->poll(rig->scope, &has_triggered, fault))
            return false;
        if (has_triggered)
            return true;
        if (is_late)
            return fail_attempt(fault, LOSS_TRIGGER_TIMEOUT,
                                "no trigger came in %g s; check the trigger's wire and settings, "
                                "or raise capture.timeout_seconds",
                                rig->hardware->timeout_seconds);
        if (!pause_unless(&rig->context->stopping, POLL_SECONDS, fault))
            return false;
    }
}

static bool capture_encryption(struct rig *rig, struct capture_batch *batch, struct fault *fault)
{
    if (!target_prepare(&rig->target, batch->fields[CAPTURE_KEY], fault) ||
        !rig->type->arm(rig->scope, fault) ||
        !send_text(rig, batch->fields[CAPTURE_PLAINTEXT], fault))
        return false;
    const double limit = clock_seconds() + rig->hardware->timeout_seconds;
    uint8_t *ciphertext = batch->fields[CAPTURE_CIPHERTEXT];
    if (await_trigger(rig, limit, fault))
        return rig->type->fetch(rig->scope, batch->samples, fault) &&
               target_receive(&rig->target, ciphertext, limit, fault);
    /* If the target has not answered properly either, that is the cause. */
    if (fault->kind == LOSS_TRIGGER_TIMEOUT)
        target_receive(&rig->target, ciphertext, limit, fault);
    return false;
}

static bool capture_event(struct rig *rig, struct capture_batch *batch, struct fault *fault)
{
    return rig->type->arm(rig->scope, fault) &&
           await_trigger(rig, clock_seconds() + rig->hardware->timeout_seconds, fault) &&
           rig->type->fetch(rig->scope, batch->samples, fault);
}

bool rig_acquire(void *device, struct capture_batch *batch, struct fault *fault)
{
    struct rig *rig = device;
    const bool ok = (!batch->follows_loss || rig->is_fresh || recover(rig, fault)) &&
                    (has_target(rig) ? capture_encryption(rig, batch, fault)
                                     : capture_event(rig, batch, fault));
    /* Until a hub reports an unplug, every transfer fails at once. That must not use up the
     * failures that are allowed in a row. */
    struct fault ignored;
    if (!ok && batch->follows_loss && fault->kind == LOSS_SHORT_READ)
        pause_unless(&rig->context->stopping, RETRY_SECONDS, &ignored);
    rig->is_fresh = false;
    batch->count = ok;
    return ok;
}
