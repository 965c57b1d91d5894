/* From class sums to r, by the formula and in the order of operations of correlation.h. These
 * kernels take a run of strips whose tables lie `stride` apart in one buffer, with a model's
 * further tables behind its first. A slot is strip * LANES + lane. */
#define RUN                                                                                        \
    global const ulong *restrict cells, uint place, uint stride, uint first_strip,                 \
        global const double *restrict terms, global const double *restrict query, uint traces,     \
        uint tables

struct column {
    global const ulong *cells;
    double shift, residual, scale;
};

INLINE struct column column_at(RUN, uint strip, uint lane)
{
    global const double *own = terms + (size_t)(first_strip + strip) * TERM_COUNT * LANES + lane;
    struct column column = {cells + (size_t)(place + strip * stride) * TABLE_ROWS * LANES + lane,
                            own[TERM_SHIFT * LANES], own[TERM_RESIDUAL * LANES],
                            own[TERM_SCALE * LANES]};
    return column;
}

INLINE double query_term(global const double *query, uint table, uint row, uint value)
{
    return query[(table * QUERY_TABLE_ROWS + row) * TABLE_ROWS + value];
}

INLINE double centred_sum(struct column column, global const double *query, uint table, uint value)
{
    const double count = query_term(query, table, QUERY_COUNTS, value);
    const ulong cell = column.cells[(table * TABLE_ROWS + value) * LANES];
#if FLOAT_LANES
    return as_double(cell) - count * column.shift;
#else
    return (double)(long)(cell - (ulong)count * (ulong)(long)column.shift);
#endif
}

INLINE double correlation(double weighted, struct column column, global const double *query,
                          uint guess, uint traces)
{
    return ((double)traces * weighted - query[QUERY_SUM * TABLE_ROWS + guess] * column.residual) *
           query[QUERY_SCALE * TABLE_ROWS + guess] * column.scale;
}

INLINE void transform_16(double *x)
{
    UNROLLED
    for (uint step = 0; step < 4 * 16; step++) {
        const uint i = step % 16;
        const uint partner = i | 1 << step / 16;
        if (partner != i) {
            const double sum = x[i] + x[partner];
            x[partner] = x[i] - x[partner];
            x[i] = sum;
        }
    }
}

INLINE uint square_index(uint value, uint lane)
{
    return (value + value / 16) * FINISH_LANES + lane;
}

/* A peak is r and its slot; r is NaN while there is none. Offers come in the order of the slots, so
 * the lowest wins a tie. */
INLINE double2 better_peak(double2 held, double2 offered, uint either_sign)
{
    const bool wins = either_sign ? fabs(offered.x) > fabs(held.x) : offered.x > held.x;
    return wins || held.x != held.x ? offered : held;
}

#define NO_PEAK ((double2)(as_double(0x7ff8000000000000UL), 0))

/* A_g of 16 guesses by the direct sum. */
INLINE void apply_matrix(struct column column, global const double *query, uint first_guess,
                         double *x)
{
    for (uint value = 0; value < TABLE_ROWS; value++) {
        const double sum = centred_sum(column, query, 0, value);
        UNROLLED
        for (uint i = 0; i < 16; i++)
            x[i] += query[(QUERY_MATRIX + value) * TABLE_ROWS + first_guess + i] * sum;
    }
}

/* The two largest |r| in a lane, or 0. */
INLINE double2 lane_tops(local const double *square, uint lane)
{
    double2 tops = 0;
    for (uint guess = 0; guess < TABLE_ROWS; guess++) {
        const double r = square[square_index(guess, lane)];
        const double size = r < 0 ? -r : r;
        if (size > tops.y)
            tops = size > tops.x ? (double2)(size, tops.x) : (double2)(tops.x, size);
    }
    return tops;
}

/* One group for each strip. A lane's 256 sums are a 16 x 16 square, of which each of 16 items holds
 * a row or a column in registers: along, down and down again, then along. A model with a matrix
 * has no tables to transform, which leaves zeros for the direct sum to start from. */
kernel __attribute__((reqd_work_group_size(FINISH_GROUP, 1, 1))) void
strip_peaks(RUN, uint first_slot, uint end_slot, uint either_sign, uint wants_tops,
            global double2 *restrict peaks, global double2 *restrict tops)
{
    local double square[FINISH_ROWS * FINISH_LANES];
    const uint id = get_local_id(0);
    const uint strip = get_group_id(0);
    const uint lane = id % FINISH_LANES;
    const uint line = id / FINISH_LANES;
    double2 low = NO_PEAK;  /* of guess `id` */
    double2 high = NO_PEAK; /* of guess `id` + FINISH_GROUP */
    for (uint first = 0; first < LANES; first += FINISH_LANES) {
        const struct column column = column_at(cells, place, stride, first_strip, terms, query,
                                               traces, tables, strip, first + lane);
        double x[16];
        double total[16] = {0};
        for (uint table = 0; table < tables; table++) {
            UNROLLED
            for (uint i = 0; i < 16; i++)
                x[i] = centred_sum(column, query, table, line * 16 + i);
            transform_16(x);
            UNROLLED
            for (uint i = 0; i < 16; i++)
                square[square_index(line * 16 + i, lane)] = x[i];
            barrier(CLK_LOCAL_MEM_FENCE);

            UNROLLED
            for (uint i = 0; i < 16; i++)
                x[i] = square[square_index(i * 16 + line, lane)];
            transform_16(x);
            UNROLLED
            for (uint i = 0; i < 16; i++)
                total[i] += x[i] * query_term(query, table, QUERY_WEIGHTS, i * 16 + line);
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        transform_16(total);
        UNROLLED
        for (uint i = 0; i < 16; i++)
            square[square_index(i * 16 + line, lane)] = total[i];
        barrier(CLK_LOCAL_MEM_FENCE);

        UNROLLED
        for (uint i = 0; i < 16; i++)
            x[i] = square[square_index(line * 16 + i, lane)];
        transform_16(x);
        if (tables == 0)
            apply_matrix(column, query, line * 16, x);
        UNROLLED
        for (uint i = 0; i < 16; i++)
            square[square_index(line * 16 + i, lane)] =
                correlation(x[i], column, query, line * 16 + i, traces);
        barrier(CLK_LOCAL_MEM_FENCE);

        UNROLLED
        for (uint i = 0; i < FINISH_LANES; i++) {
            const uint slot = (first_strip + strip) * LANES + first + i;
            if (slot < first_slot || slot >= end_slot)
                continue;
            low = better_peak(low, (double2)(square[square_index(id, i)], slot), either_sign);
            high = better_peak(high, (double2)(square[square_index(id + FINISH_GROUP, i)], slot),
                               either_sign);
        }
        if (wants_tops && line == 0)
            tops[(first_strip + strip) * LANES + first + lane] = lane_tops(square, lane);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    peaks[strip * TABLE_ROWS + id] = low;
    peaks[strip * TABLE_ROWS + id + FINISH_GROUP] = high;
}

/* One item for each guess. */
kernel void fold_peaks(global const double2 *restrict peaks, uint strips, uint either_sign,
                       uint fresh, global double2 *restrict best)
{
    const uint guess = get_global_id(0);
    double2 peak = fresh ? NO_PEAK : best[guess];
    for (uint strip = 0; strip < strips; strip++)
        peak = better_peak(peak, peaks[strip * TABLE_ROWS + guess], either_sign);
    best[guess] = peak;
}

/* One item for each slot of the run. */
kernel void trace_guess(RUN, uint guess, global double *restrict curve)
{
    const uint id = get_global_id(0);
    const struct column column = column_at(cells, place, stride, first_strip, terms, query, traces,
                                           tables, id / LANES, id % LANES);
    double weighted = 0;
    for (uint table = 0; table < tables; table++) {
        double part = 0;
        for (uint value = 0; value < TABLE_ROWS; value++)
            part += query_term(query, table, QUERY_WEIGHTS, value) *
                    centred_sum(column, query, table, value);
        weighted += part;
    }
    curve[first_strip * LANES + id] = correlation(weighted, column, query, guess, traces);
}
