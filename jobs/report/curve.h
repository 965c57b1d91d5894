/* An analysis's arrays, reduced for drawing in bounded memory. Neighbouring values are joined by
 * their least and greatest, so that no peak is lost. */
#pragma once

#include "traces/array.h"
#include "traces/bytes/container.h"

#define WIDE_POINTS 840
#define NARROW_POINTS 240

/* A point whose `low` is NaN has no value. */
struct curve {
    size_t count;
    uint64_t length;                 /* of what it stands for */
    uint64_t first[WIDE_POINTS + 1]; /* a point stands for the values from its own to the next */
    double x[WIDE_POINTS], low[WIDE_POINTS], high[WIDE_POINTS];
};

/* One .npz. After the first error, which is kept, all curves come back empty. */
struct curve_file {
    struct container *arrays;
    const char *prefix; /* of every array's name */
    bool failed;
    struct error *error;
};

bool curve_file_has(const struct curve_file *file, const char *name);
/* Takes the places of up to `most` points from an axis. */
void curve_read_axis(struct curve *curve, struct curve_file *file, const char *name, size_t most);
/* The same for the axis `sample`. Points where samples were left out get no value. */
void curve_read_samples(struct curve *curve, struct curve_file *file, size_t most);

struct curve_source {
    const char *name;
    uint64_t index;     /* of the row */
    bool by_column;     /* of the column, that is; a vector has one */
    const char *unless; /* NULL, or a vector that is not 0 where values are to be left out */
};

/* Fills in the values of a curve that has its places. */
void curve_read(struct curve *curve, struct curve_file *file, struct curve_source source);
