/* Why an attempt gave no trace. */
#pragma once

#include <stdatomic.h>

#include "base/error.h"
#include "tally.h"

/* The first kinds are those of enum loss, after which the attempt is simply made again. */
enum {
    FAULT_UNPLUGGED = LOSS_CAUSES, /* counts as a short read */
    FAULT_FATAL,                   /* likewise, but no retry could help */
    FAULT_STOPPED,                 /* the capture is ending, and the attempt does not count */
};

struct fault {
    unsigned kind;
    struct error error;
};

#define fail_attempt(fault, its_kind, ...)                                                         \
    ((fault)->kind = (its_kind), fail_run(&(fault)->error, __VA_ARGS__))

/* Sleeps, but fails with FAULT_STOPPED soon after `stopping` is set. */
bool pause_unless(const atomic_bool *stopping, double seconds, struct fault *fault);
