/* Sums of higher powers. One item for each lane of each part of each task's table. */
#if FLOAT_LANES

INLINE real lane_at(global const uint4 *row, uint lane)
{
#if LANE_BYTES == 4
    return real_of_float(((global const uint *)row)[lane]);
#else
    return ((global const real *)row)[lane];
#endif
}

INLINE void add_powers(global const uchar *stage, struct staged_tile tile, uint part, uint lane,
                       global const real *centres, global real *cells, bool fresh)
{
    const struct row_run run = rows_of_part(stage, tile, 0, 0);
    const real offset = centres[tile.strip * LANES + lane] ^ REAL_SIGN;
    real sums[FLOAT_POWERS] = {0};
    for (uint i = run.count * part / POWER_PARTS; i < run.count * (part + 1) / POWER_PARTS; i++) {
        const real d = real_add(lane_at(row_at(run, i), lane), offset);
        const real square = real_multiply(d, d);
        const real cube = real_multiply(square, d);
        sums[0] = real_add(sums[0], cube);
        sums[1] = real_add(sums[1], real_multiply(square, square));
        sums[2] = real_add(sums[2], real_multiply(cube, square));
        sums[3] = real_add(sums[3], real_multiply(cube, cube));
    }
    UNROLLED
    for (uint row = 0; row < FLOAT_POWERS; row++)
        cells[row * LANES] = real_add(fresh ? 0 : cells[row * LANES], sums[row]);
}
#define USED_POWER_ROWS FLOAT_POWERS

#else

/* The host sends no 32-bit lanes here. */
INLINE void add_powers(global const uchar *stage, struct staged_tile tile, uint part, uint lane,
                       global const ulong *centres, global ulong *cells, bool fresh)
{
    const struct row_run run = rows_of_part(stage, tile, 0, 0);
    long sums[POWER_TERMS] = {0};
    for (uint i = run.count * part / POWER_PARTS; i < run.count * (part + 1) / POWER_PARTS; i++) {
        const int x = ((global const short *)row_at(run, i))[lane];
        const int q = x * x;
        const long terms[POWER_TERMS] =
            POWER_TERM_LIST((long)x, q, (long)(q >> PIECE_BITS), (long)(q & 0x7fff));
        UNROLLED
        for (uint term = 0; term < POWER_TERMS; term++)
            sums[term] += terms[term];
    }
    UNROLLED
    for (uint row = 0; row < POWER_TERMS * TERM_PIECES; row++) {
        const long rest = sums[row / TERM_PIECES] >> row % TERM_PIECES * PIECE_BITS;
        cells[row * LANES] = (fresh ? 0 : cells[row * LANES]) +
                             (row % TERM_PIECES + 1 < TERM_PIECES ? rest & 0x7fff : rest);
    }
}
#define USED_POWER_ROWS (POWER_TERMS * TERM_PIECES)

#endif

kernel void power_sums(STAGE, uint tasks_at, global ulong *restrict tables,
                       global const ulong *restrict centres)
{
    const uint id = get_global_id(0);
    const uint lane = id % LANES;
    const uint part = id / LANES % POWER_PARTS;
    const struct sums_task task = task_at(stage, tasks_at, id / LANES / POWER_PARTS);
    global ulong *cells =
        tables + ((size_t)task.place * TABLE_ROWS + part * POWER_PART_ROWS) * LANES + lane;
    for (uint row = USED_POWER_ROWS; task.fresh && row < POWER_PART_ROWS; row++)
        cells[row * LANES] = 0;
    for (uint t = 0; t < task.tile_count; t++)
        add_powers(stage, staged_tile_at(stage, tiles_at, task.first_tile + t), part, lane, centres,
                   cells, task.fresh && t == 0);
}
