/* Half-open index ranges, and the integer arithmetic that goes with them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define RANGE_OPEN UINT64_MAX /* as `end`: up to the last one there is */
#define RANGE_ALL ((struct range){0, RANGE_OPEN})

struct range {
    uint64_t begin, end;
};

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t divide_up(uint64_t value, uint64_t divisor)
{
    return value / divisor + (value % divisor != 0);
}

static inline uint64_t round_up(uint64_t value, uint64_t step)
{
    return divide_up(value, step) * step;
}

static inline uint64_t round_down(uint64_t value, uint64_t step)
{
    return value / step * step;
}

static inline bool range_is_empty(struct range range)
{
    return range.end <= range.begin;
}

static inline uint64_t range_length(struct range range)
{
    return range_is_empty(range) ? 0 : range.end - range.begin;
}

static inline bool range_contains(struct range range, uint64_t index)
{
    return index >= range.begin && index < range.end;
}

static inline struct range range_overlap(struct range a, struct range b)
{
    return (struct range){max_u64(a.begin, b.begin), min_u64(a.end, b.end)};
}

/* The smallest range that holds both. */
static inline struct range range_hull(struct range a, struct range b)
{
    if (range_is_empty(a) || range_is_empty(b))
        return range_is_empty(a) ? b : a;
    return (struct range){min_u64(a.begin, b.begin), max_u64(a.end, b.end)};
}

/* Cuts a range at the multiples of `step`: how many pieces that gives, and which is the i-th. */
static inline uint64_t range_piece_count(struct range range, uint64_t step)
{
    return range_is_empty(range) ? 0 : divide_up(range.end, step) - range.begin / step;
}

static inline struct range range_piece(struct range range, uint64_t step, uint64_t i)
{
    uint64_t begin = round_down(range.begin, step) + i * step;
    return range_overlap(range, (struct range){begin, begin + step});
}

static inline bool range_covers(struct range outer, struct range inner)
{
    return range_is_empty(inner) || (outer.begin <= inner.begin && inner.end <= outer.end);
}

static inline bool range_equals(struct range a, struct range b)
{
    return a.begin == b.begin && a.end == b.end;
}
