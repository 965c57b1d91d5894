/* From the file to tiles. */
#pragma once

#include "kernels.h"
#include "pass/nonfinite.h"

/* Tiles for a rectangle of the input: one for each of its slices and strips. */
struct tile_block {
    char *tiles;
    struct range rows, samples;
};

struct loader {
    struct array *traces;
    const struct plan *plan;
    const struct kernels *kernels;
    const struct nonfinite *nonfinite;
    atomic_uint_least64_t values_read;
    atomic_bool left_grid; /* why loading failed, where the encoding was a guess */
};

/* A thread's working memory. Zero-initialise to begin. */
struct load_scratch {
    struct read_scratch *read;
    struct buffer piece;
};

void *block_tile(const struct plan *plan, const struct tile_block *block, size_t slice,
                 size_t strip);

/* A block is filled piece by piece, by one thread or by many. */
size_t block_piece_count(const struct plan *plan, const struct tile_block *block);
bool load_piece(struct loader *loader, const struct tile_block *block, size_t piece,
                struct load_scratch *scratch, struct error *error);

/* One trace's samples as doubles. */
bool load_trace(struct loader *loader, uint64_t trace, struct range samples, double *values,
                struct load_scratch *scratch, struct error *error);
