/* What the host and the OpenCL kernels agree on. This is both C and OpenCL C.
 *
 * Tiles travel in a stage: one buffer of tiles, their slices' indexes, and the records below. An
 * index is a run of 16-bit words: the `count` rows that take part, then for each class table its
 * 257 starts and room for as many rows, in class order. */
#ifndef OPENCL_LAYOUT_H /* not a pragma, since the kernels get this as part of their one file */
#define OPENCL_LAYOUT_H

#define TABLE_ROWS 256
#define ROW_VECTORS 8 /* of 16 bytes */
#define TILE_PARTS 16 /* of up to 256 rows, whose moments are taken side by side */
#define FINISH_LANES 8
#define FINISH_GROUP (16 * FINISH_LANES)
#define FINISH_ROWS (TABLE_ROWS + 16) /* padded, to spread them over local memory's banks */

/* A strip's moments are one row of 64-bit lanes for each of these. For integers the sum of squares
 * is SQUARES_HIGH * 2^32 + SQUARES. */
enum moment {
    MOMENT_SUM,
    MOMENT_SQUARES,
    MOMENT_SQUARES_HIGH,
    MOMENT_MIN,
    MOMENT_MAX,
    MOMENT_COUNT,
};

/* A strip's terms for the finish are one row of doubles for each of these. */
enum lane_term {
    TERM_SHIFT,
    TERM_RESIDUAL,
    TERM_SCALE,
    TERM_COUNT,
};

/* A query is rows of TABLE_ROWS doubles: these, the last two again for each further table of its
 * model, or after the only table a matrix of TABLE_ROWS rows. */
enum query_row {
    QUERY_SUM,
    QUERY_SCALE,
    QUERY_COUNTS,
    QUERY_WEIGHTS, /* the spectrum to find peaks, and the predictions to trace a guess */
    QUERY_MATRIX,
};
#define QUERY_TABLE_ROWS 2

/* Offsets are in bytes from the start of the stage. Strips count those of one device. */
struct staged_tile {
    unsigned strip, rows_at, index_at, count;
};

/* Adds a run of staged tiles to their strip's moments, or to one of its class tables. */
struct sums_task {
    unsigned first_tile, tile_count;
    unsigned fresh;        /* the sums hold nothing yet, and are not to be read */
    unsigned table, place; /* which table, and where it lies among those of its buffer */
};

#endif
