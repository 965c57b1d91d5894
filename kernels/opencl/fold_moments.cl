/* Adds the parts of a task's tiles to their strip, in order. One item for each lane of each moment
 * of each task. */
kernel void fold_moments(STAGE, uint tasks_at, global const ulong *restrict partials,
                         global ulong *restrict moments)
{
    const uint size = MOMENT_COUNT * LANES;
    const uint id = get_global_id(0);
    const uint cell = id % size;
    const struct sums_task task = task_at(stage, tasks_at, id / size);
    global const ulong *parts = partials + task.first_tile * TILE_PARTS * size + cell;
    global ulong *out =
        moments + (size_t)staged_tile_at(stage, tiles_at, task.first_tile).strip * size + cell;
    ulong total = task.fresh ? parts[0] : join_moments(cell / LANES, *out, parts[0]);
    for (uint part = 1; part < task.tile_count * TILE_PARTS; part++)
        total = join_moments(cell / LANES, total, parts[part * size]);
    *out = total;
}
