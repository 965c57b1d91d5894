/* The start of every program. The host defines:
 *
 *   LANE_BYTES    2, 4 or 8
 *   FLOAT_LANES   1 for float32 and float64, else 0
 *   HAS_FP64      0 where the device lacks double
 *   ITEM_VECTORS  how much of a row one work-item adds to a class. With 1, eight neighbours load a
 *                 row as one 128-byte transaction; a processor does better with all 8.
 *
 * No kernel uses atomics: every sum has one owner, and a fixed order. */
#pragma OPENCL FP_CONTRACT OFF
#if HAS_FP64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define VECTOR_LANES (16 / LANE_BYTES)
#define LANES (ROW_VECTORS * VECTOR_LANES)
#define ROW_ITEMS (ROW_VECTORS / ITEM_VECTORS)
#define UNROLLED _Pragma("unroll")
#define INLINE static inline __attribute__((always_inline))

/* The parameters that every kernel over a stage begins with. */
#define STAGE global const uchar *restrict stage, uint tiles_at

/* Some rows of a tile, seen from one vector of its first row. */
struct row_run {
    global const uint4 *column;
    global const ushort *rows;
    uint begin, end, count; /* the run, among all that are listed */
};

INLINE struct staged_tile staged_tile_at(STAGE, uint tile)
{
    return ((global const struct staged_tile *)(stage + tiles_at))[tile];
}

INLINE struct sums_task task_at(global const uchar *stage, uint tasks_at, uint task)
{
    return ((global const struct sums_task *)(stage + tasks_at))[task];
}

INLINE struct row_run rows_of_part(global const uchar *stage, struct staged_tile tile, uint part,
                                   uint vector)
{
    struct row_run run = {(global const uint4 *)(stage + tile.rows_at) + vector,
                          (global const ushort *)(stage + tile.index_at),
                          tile.count * part / TILE_PARTS, tile.count * (part + 1) / TILE_PARTS,
                          tile.count};
    return run;
}

INLINE struct row_run rows_of_class(global const uchar *stage, struct staged_tile tile, uint table,
                                    uint value, uint vector)
{
    global const ushort *starts = (global const ushort *)(stage + tile.index_at) + tile.count +
                                  table * (TABLE_ROWS + 1 + tile.count);
    struct row_run run = {(global const uint4 *)(stage + tile.rows_at) + vector,
                          starts + TABLE_ROWS + 1, starts[value], starts[value + 1], tile.count};
    return run;
}

INLINE global const uint4 *row_at(struct row_run run, uint i)
{
    return run.column + (uint)run.rows[i] * ROW_VECTORS;
}

/* A GPU hides the wait for memory behind other work-items. A processor runs them in turn, so it
 * asks early for the rows and the cells of the classes that come next. */
#if ITEM_VECTORS > 1 && (defined(__x86_64__) || defined(__aarch64__))
INLINE void fetch_early(global const void *data, uint bytes)
{
    UNROLLED
    for (uint line = 0; line < bytes; line += 64)
        __builtin_prefetch((const void *)((size_t)data + line));
}
#else
#define fetch_early(data, bytes)
#endif

INLINE global const uint4 *row_of_class_at(struct row_run run, uint i)
{
    fetch_early(row_at(run, i + 24 < run.count ? i + 24 : i), ROW_VECTORS * 16);
    return row_at(run, i);
}

/* Where a work-item of tile_moments stands. */
struct part_item {
    uint tile, part, vector;
    size_t out; /* its first lane in the partial moments */
};

INLINE struct part_item this_part_item(void)
{
    const uint id = get_global_id(0);
    struct part_item item = {id / ROW_VECTORS / TILE_PARTS, id / ROW_VECTORS % TILE_PARTS,
                             id % ROW_VECTORS, 0};
    item.out = (size_t)(id / ROW_VECTORS) * MOMENT_COUNT * LANES + item.vector * VECTOR_LANES;
    return item;
}

/* Where a work-item of class_sums stands. */
struct class_item {
    struct sums_task task;
    uint value, vector;
    size_t out; /* its first cell */
};

INLINE struct class_item this_class_item(global const uchar *stage, uint tasks_at)
{
    const uint id = get_global_id(0);
    struct class_item item = {task_at(stage, tasks_at, id / ROW_ITEMS / TABLE_ROWS),
                              id / ROW_ITEMS % TABLE_ROWS, id % ROW_ITEMS * ITEM_VECTORS, 0};
    item.out =
        ((size_t)item.task.place * TABLE_ROWS + item.value) * LANES + item.vector * VECTOR_LANES;
    return item;
}
