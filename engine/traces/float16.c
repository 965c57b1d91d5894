#include "traces/float16.h"

#include <stdlib.h>
#include <string.h>

#define PIECE_VALUES 1024

struct widened {
    struct array array;
    struct array *bits;
};

/* Without branches or subnormal operands, so that it runs in vectors. */
static uint32_t widen(uint32_t half)
{
    uint32_t magnitude = half & 0x7fff;
    float small = (float)(int32_t)magnitude * 0x1p-24F;
    uint32_t subnormal;
    memcpy(&subnormal, &small, sizeof small);
    uint32_t normal = (magnitude << 13) + ((magnitude >= 0x7c00 ? 255U - 31 : 127U - 15) << 23);
    uint32_t is_small = -(uint32_t)(magnitude < 0x400);
    return (half & 0x8000) << 16 | (subnormal & is_small) | (normal & ~is_small);
}

static bool widened_read(struct array *array, struct range rows, struct range columns, void *out,
                         struct read_scratch *scratch, struct error *error)
{
    if (!array_read(((struct widened *)array)->bits, rows, columns, out, scratch, error))
        return false;
    /* In place, so from the end. */
    for (uint64_t end = range_length(rows) * range_length(columns); end > 0;) {
        uint16_t piece[PIECE_VALUES];
        size_t count = min_u64(end, PIECE_VALUES);
        end -= count;
        memcpy(piece, (uint16_t *)out + end, count * sizeof *piece);
        for (size_t i = 0; i < count; i++)
            memcpy((uint32_t *)out + end + i, &(uint32_t){widen(piece[i])}, sizeof(uint32_t));
    }
    return true;
}

static void widened_close(struct array *array)
{
    array_close(((struct widened *)array)->bits);
    free(array);
}

struct array *widen_float16(struct array *bits, struct error *error)
{
    static const struct array_ops ops = {.read = widened_read, .close = widened_close};
    struct widened *widened = bits ? allocate(1, sizeof *widened, error) : NULL;
    if (!widened) {
        array_close(bits);
        return NULL;
    }
    *widened = (struct widened){*bits, bits};
    widened->array.ops = &ops;
    widened->array.type = VALUE_F32;
    return &widened->array;
}
