/* Normal deviates from integer arithmetic alone, and so the same on every machine. */
#pragma once

#include "random.h"

#define GAUSSIAN_ONE 4096 /* the standard deviation; int16_t then reaches eight of them */
#define GAUSSIAN_STEPS 32768
#define GAUSSIAN_CELLS 65536

struct gaussian {
    /* The chance that a deviate's magnitude is above i, in units of 2^-64. */
    uint64_t beyond[GAUSSIAN_STEPS];
    /* The middle of each of the equally likely cells into which 16 random bits cut the line. */
    int16_t cells[GAUSSIAN_CELLS];
};

void gaussian_prepare(struct gaussian *gaussian);
/* `count` is a multiple of 4. */
void gaussian_fill(const struct gaussian *gaussian, struct random_stream *stream, int16_t *deviates,
                   size_t count);
