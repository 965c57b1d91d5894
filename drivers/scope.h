/* What a rig asks of a scope on USB. */
#pragma once

#include "base/memory.h"
#include "driver.h"
#include "target/line.h"
#include "usb/device.h"

/* Each type of scope may embed this first in a larger struct. */
struct scope {
    const struct driver_context *context;
    struct usb_device usb;
    char firmware[USB_TEXT_SIZE];
    double scale, offset; /* those of `describe`, unless `configure` finds others */
    struct buffer raw;    /* for samples as they come */
};

struct scope_type {
    size_t size;
    /* Brings a scope that has just been claimed, in whatever state, to the job's settings. */
    bool (*configure)(struct scope *scope, struct fault *fault);
    /* Once this returns, the last trace can no longer pass for a new one. */
    bool (*arm)(struct scope *scope, struct fault *fault);
    bool (*poll)(struct scope *scope, bool *has_triggered, struct fault *fault);
    bool (*fetch)(struct scope *scope, void *samples, struct fault *fault);
    /* After a loss at any point: discards what is under way. */
    bool (*recover)(struct scope *scope, struct fault *fault);

    /* NULL in a scope that is not wired to the target. The line is part of the scope. */
    struct line *(*open_uart)(struct scope *scope, uint32_t baud, struct fault *fault);
    bool (*hold_reset)(struct scope *scope, bool held, struct fault *fault);
};
