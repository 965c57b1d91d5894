#include "clipping.h"

/* Flipping the top bit turns one signedness into the other, in order. So these two loops serve all
 * four types, each in the form for which every x86-64 has a vector minimum and maximum. */
static bool bytes_reach(const uint8_t *samples, size_t count, uint8_t flip, int32_t lowest,
                        int32_t highest)
{
    uint8_t least = UINT8_MAX;
    uint8_t most = 0;
    for (size_t i = 0; i < count; i++) {
        const uint8_t code = samples[i] ^ flip;
        least = code < least ? code : least;
        most = code > most ? code : most;
    }
    return least - flip <= lowest || most - flip >= highest;
}

static bool words_reach(const int16_t *samples, size_t count, int16_t flip, int32_t lowest,
                        int32_t highest)
{
    int16_t least = INT16_MAX;
    int16_t most = INT16_MIN;
    for (size_t i = 0; i < count; i++) {
        const int16_t code = (int16_t)(samples[i] ^ flip);
        least = (int16_t)(code < least ? code : least);
        most = (int16_t)(code > most ? code : most);
    }
    return least - flip <= lowest || most - flip >= highest;
}

bool is_clipped(const struct capture_format *format, const void *samples, size_t count)
{
    const bool is_signed = value_is_signed(format->type);
    if (value_size(format->type) == 1)
        return bytes_reach(samples, count, is_signed ? 0x80 : 0, format->lowest, format->highest);
    return words_reach(samples, count, is_signed ? 0 : INT16_MIN, format->lowest, format->highest);
}
