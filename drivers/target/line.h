/* A serial line to the target: a scope's UART, or a port. Each kind embeds this first. */
#pragma once

#include "fault.h"

struct line {
    bool (*write)(struct line *line, const uint8_t *bytes, size_t size, struct fault *fault);
    /* Takes what has arrived, without waiting. */
    bool (*read)(struct line *line, uint8_t *bytes, size_t capacity, size_t *count,
                 struct fault *fault);
    bool has_overflowed; /* set by a read, where bytes may have been dropped */
};
