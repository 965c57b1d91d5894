#include "backend/powers.h"

#include "power_table.h"

__extension__ typedef unsigned __int128 uint128;

/* By the binomial theorem, one row of Pascal's triangle at a time. */
void power_sums_shift(struct power_sums *sums, double offset)
{
    for (size_t round = 1; round <= HIGHEST_POWER; round++) {
        for (size_t k = HIGHEST_POWER; k >= round; k--)
            sums->of[k] -= offset * sums->of[k - 1];
    }
}

void power_sums_add(struct power_sums *into, struct power_sums from)
{
    if (into->of[0] == 0)
        into->origin = from.origin;
    power_sums_shift(&from, into->origin - from.origin);
    for (size_t k = 0; k <= HIGHEST_POWER; k++)
        into->of[k] += from.of[k];
}

static void join_terms(const int64_t *cells, size_t lanes, uint128 of[HIGHEST_POWER + 1])
{
    /* Which power each term of POWER_TERM_LIST belongs to, how often, and with how many h. */
    static const struct {
        unsigned power, times, highs;
    } terms[POWER_TERMS] = {{3, 1, 0}, {4, 1, 2}, {4, 2, 1}, {4, 1, 0}, {5, 1, 2}, {5, 2, 1},
                            {5, 1, 0}, {6, 1, 3}, {6, 3, 2}, {6, 3, 1}, {6, 1, 0}};
    for (size_t row = 0; row < POWER_TERMS * TERM_PIECES; row++) {
        int64_t piece = 0;
        for (size_t part = 0; part < POWER_PARTS; part++)
            piece += cells[(part * POWER_PART_ROWS + row) * lanes];
        const size_t term = row / TERM_PIECES;
        of[terms[term].power] += (uint128)(piece * terms[term].times)
                                 << PIECE_BITS * (row % TERM_PIECES + terms[term].highs);
    }
}

/* Moved to a whole number beside the mean before anything is rounded. The steps may wrap, but the
 * results are below 2^32 * 2^96 / 14, the most that a range of 2^16 allows. */
static struct power_sums of_integers(const struct integer_sums *sums, uint64_t traces,
                                     const int64_t *cells, size_t lanes)
{
    const int64_t origin = sums->sum / (int64_t)traces;
    uint128 of[HIGHEST_POWER + 1] = {traces, (uint128)sums->sum, (uint128)sums->squares};
    const size_t highest = cells ? HIGHEST_POWER : 2;
    if (cells)
        join_terms(cells, lanes, of);
    for (size_t round = 1; round <= highest; round++) {
        for (size_t k = highest; k >= round; k--)
            of[k] -= (uint128)origin * of[k - 1];
    }
    struct power_sums result = {.origin = (double)origin};
    for (size_t k = 0; k <= highest; k++)
        result.of[k] = (double)(int128)of[k];
    return result;
}

static struct power_sums of_floats(const struct float_sums *sums, uint64_t traces, double centre,
                                   const double *cells, size_t lanes)
{
    struct power_sums result = {centre, {(double)traces, sums->sum, sums->squares}};
    for (size_t power = 0; cells && power < FLOAT_POWERS; power++) {
        for (size_t part = 0; part < POWER_PARTS; part++)
            result.of[LOWEST_POWER + power] += cells[(part * POWER_PART_ROWS + power) * lanes];
    }
    return result;
}

bool power_sums_read(struct sums *sums, size_t strip, uint64_t traces, void *room,
                     struct power_sums lanes[MAX_LANES], struct error *error)
{
    const size_t count = lane_count(sums->shape.type);
    const bool has_table = sums->shape.holds_powers;
    union column_sums columns[MAX_LANES];
    if (traces > 0 && !(sums->ops->export_columns(sums, strip, columns, error) &&
                        (!has_table || sums->ops->export_table(sums, strip, 0, room, error))))
        return false;
    for (size_t lane = 0; lane < count; lane++) {
        if (traces == 0)
            lanes[lane] = (struct power_sums){0};
        else if (lane_is_float(sums->shape.type))
            lanes[lane] =
                of_floats(&columns[lane].real, traces, sums->centres[strip * count + lane],
                          has_table ? (double *)room + lane : NULL, count);
        else
            lanes[lane] = of_integers(&columns[lane].integer, traces,
                                      has_table ? (int64_t *)room + lane : NULL, count);
    }
    return true;
}
