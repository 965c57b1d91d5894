/* Moments and class sums of float32 and float64 lanes: of sample - centre, in float64. */
INLINE real lane_of(uint4 bits, uint lane)
{
#if LANE_BYTES == 4
    return real_of_float(lane == 0 ? bits.x : lane == 1 ? bits.y : lane == 2 ? bits.z : bits.w);
#else
    return lane == 0 ? as_ulong2(bits).x : as_ulong2(bits).y;
#endif
}

/* A NaN in b shows in the sums, and not in the extremes. */
INLINE real join_moments(uint moment, real a, real b)
{
    if (moment == MOMENT_MIN)
        return real_less(b, a) ? b : a;
    if (moment == MOMENT_MAX)
        return real_less(a, b) ? b : a;
    return real_add(a, b);
}

/* One item for each vector of each part of each tile. */
kernel void tile_moments(STAGE, global real *restrict partials, global const real *restrict centres)
{
    const struct part_item item = this_part_item();
    const struct staged_tile tile = staged_tile_at(stage, tiles_at, item.tile);
    const struct row_run run = rows_of_part(stage, tile, item.part, item.vector);
    real offset[VECTOR_LANES];
    real moments[VECTOR_LANES][MOMENT_COUNT];
    UNROLLED
    for (uint lane = 0; lane < VECTOR_LANES; lane++) {
        offset[lane] = centres[tile.strip * LANES + item.vector * VECTOR_LANES + lane] ^ REAL_SIGN;
        real *own = moments[lane];
        own[MOMENT_SUM] = own[MOMENT_SQUARES] = own[MOMENT_SQUARES_HIGH] = 0;
        own[MOMENT_MIN] = REAL_INFINITY;
        own[MOMENT_MAX] = REAL_INFINITY | REAL_SIGN;
    }
    for (uint i = run.begin; i < run.end; i++) {
        const uint4 bits = *row_at(run, i);
        UNROLLED
        for (uint lane = 0; lane < VECTOR_LANES; lane++) {
            const real x = lane_of(bits, lane);
            const real deviation = real_add(x, offset[lane]);
            real *own = moments[lane];
            own[MOMENT_SUM] = real_add(own[MOMENT_SUM], deviation);
            own[MOMENT_SQUARES] =
                real_add(own[MOMENT_SQUARES], real_multiply(deviation, deviation));
            own[MOMENT_MIN] = join_moments(MOMENT_MIN, own[MOMENT_MIN], x);
            own[MOMENT_MAX] = join_moments(MOMENT_MAX, own[MOMENT_MAX], x);
        }
    }
    UNROLLED
    for (uint i = 0; i < MOMENT_COUNT * VECTOR_LANES; i++) {
        const uint moment = i / VECTOR_LANES;
        partials[item.out + moment * LANES + i % VECTOR_LANES] = moments[i % VECTOR_LANES][moment];
    }
}

#define ITEM_LANES (ITEM_VECTORS * VECTOR_LANES)

/* ROW_ITEMS items for each class of each task. Rows are added in the order of the traces. */
kernel void class_sums(STAGE, uint tasks_at, global real *restrict cells,
                       global const real *restrict centres)
{
    const struct class_item item = this_class_item(stage, tasks_at);
    const uint strip = staged_tile_at(stage, tiles_at, item.task.first_tile).strip;
    fetch_early(cells + item.out + 4 * LANES, LANES * 8);
    real offset[ITEM_LANES];
    real totals[ITEM_LANES];
    UNROLLED
    for (uint lane = 0; lane < ITEM_LANES; lane++) {
        offset[lane] = centres[strip * LANES + item.vector * VECTOR_LANES + lane] ^ REAL_SIGN;
        totals[lane] = item.task.fresh ? 0 : cells[item.out + lane];
    }
    for (uint t = 0; t < item.task.tile_count; t++) {
        const struct staged_tile tile = staged_tile_at(stage, tiles_at, item.task.first_tile + t);
        const struct row_run run =
            rows_of_class(stage, tile, item.task.table, item.value, item.vector);
        for (uint i = run.begin; i < run.end; i++) {
            global const uint4 *row = row_of_class_at(run, i);
            UNROLLED
            for (uint lane = 0; lane < ITEM_LANES; lane++) {
                const real x = lane_of(row[lane / VECTOR_LANES], lane % VECTOR_LANES);
                totals[lane] = real_add(totals[lane], real_add(x, offset[lane]));
            }
        }
    }
    UNROLLED
    for (uint lane = 0; lane < ITEM_LANES; lane++)
        cells[item.out + lane] = totals[lane];
}
