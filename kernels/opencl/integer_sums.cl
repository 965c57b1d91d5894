/* Moments and class sums of 16-bit and 32-bit lanes, in exact integers. */
#if LANE_BYTES == 2
typedef int8 int_vector;
typedef long8 long_vector;
typedef int8 tile_sum; /* 4,096 rows of 2^15 make 2^27 */
#define unpack(bits) convert_int8(as_short8(bits))
#define to_long convert_long8
#define to_tile_sum(x) (x)
#else
typedef int4 int_vector;
typedef long4 long_vector;
typedef long4 tile_sum;
#define unpack as_int4
#define to_long convert_long4
#define to_tile_sum to_long
#endif

/* One item for each vector of each part of each tile. */
kernel void tile_moments(STAGE, global long *restrict partials, global const long *centres)
{
    const struct part_item item = this_part_item();
    const struct row_run run =
        rows_of_part(stage, staged_tile_at(stage, tiles_at, item.tile), item.part, item.vector);
    tile_sum sum = 0;
    long_vector squares = 0;
    long_vector squares_high = 0;
    int_vector least = INT_MAX;
    int_vector most = INT_MIN;
    for (uint i = run.begin; i < run.end; i++) {
        const int_vector x = unpack(*row_at(run, i));
        sum += to_tile_sum(x);
#if LANE_BYTES == 2
        squares += to_long(x * x);
#else
        const long_vector square = to_long(x) * to_long(x);
        squares += square & 0xffffffffL;
        squares_high += square >> 32;
#endif
        least = x < least ? x : least;
        most = x > most ? x : most;
    }
    global long_vector *out = (global long_vector *)(partials + item.out);
    out[MOMENT_SUM * ROW_VECTORS] = to_long(sum);
    out[MOMENT_SQUARES * ROW_VECTORS] = squares;
    out[MOMENT_SQUARES_HIGH * ROW_VECTORS] = squares_high;
    out[MOMENT_MIN * ROW_VECTORS] = to_long(least);
    out[MOMENT_MAX * ROW_VECTORS] = to_long(most);
}

/* Fewer than 2^32 halves of squares, each below 2^32, fit an unsigned total. */
INLINE ulong join_moments(uint moment, ulong a, ulong b)
{
    if (moment == MOMENT_MIN)
        return (long)b < (long)a ? b : a;
    if (moment == MOMENT_MAX)
        return (long)b > (long)a ? b : a;
    return a + b;
}

/* ROW_ITEMS items for each class of each task. */
kernel void class_sums(STAGE, uint tasks_at, global long *restrict cells,
                       global const long *centres)
{
    const struct class_item item = this_class_item(stage, tasks_at);
    global long_vector *out = (global long_vector *)(cells + item.out);
    fetch_early(out + 4 * ROW_VECTORS, LANES * 8);
    long_vector totals[ITEM_VECTORS];
    UNROLLED
    for (uint v = 0; v < ITEM_VECTORS; v++)
        totals[v] = item.task.fresh ? (long_vector)0 : out[v];
    for (uint t = 0; t < item.task.tile_count; t++) {
        const struct staged_tile tile = staged_tile_at(stage, tiles_at, item.task.first_tile + t);
        const struct row_run run =
            rows_of_class(stage, tile, item.task.table, item.value, item.vector);
        tile_sum sums[ITEM_VECTORS];
        UNROLLED
        for (uint v = 0; v < ITEM_VECTORS; v++)
            sums[v] = 0;
        for (uint i = run.begin; i < run.end; i++) {
            global const uint4 *row = row_of_class_at(run, i);
            UNROLLED
            for (uint v = 0; v < ITEM_VECTORS; v++)
                sums[v] += to_tile_sum(unpack(row[v]));
        }
        UNROLLED
        for (uint v = 0; v < ITEM_VECTORS; v++)
            totals[v] += to_long(sums[v]);
    }
    UNROLLED
    for (uint v = 0; v < ITEM_VECTORS; v++)
        out[v] = totals[v];
}
