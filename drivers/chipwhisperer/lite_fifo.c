/* A sync byte, then big-endian words of three 10-bit samples, the earliest lowest. The top two
 * bits are 3 before the trigger, and in its word say which sample it fell on. */
#include "chipwhisperer/lite_fifo.h"

#define SYNC_BYTE 0xac
#define BEFORE_TRIGGER 3
#define MARGIN_BYTES 256

size_t lite_fifo_bytes(size_t samples)
{
    return 4 * samples / 3 + MARGIN_BYTES;
}

static uint32_t word_at(const uint8_t *bytes, size_t index)
{
    const uint8_t *word = bytes + 1 + 4 * index;
    return (uint32_t)word[0] << 24 | (uint32_t)word[1] << 16 | (uint32_t)word[2] << 8 | word[3];
}

bool lite_fifo_unpack(const uint8_t *bytes, size_t size, int16_t *samples, size_t count)
{
    if (size == 0 || bytes[0] != SYNC_BYTE)
        return false;
    const size_t words = (size - 1) / 4;
    size_t word = 0;
    while (word < words && word_at(bytes, word) >> 30 == BEFORE_TRIGGER)
        word++;
    if (word == words)
        return false;
    const size_t first = 3 * word + (word_at(bytes, word) >> 30);
    if (count > 3 * words - first)
        return false;
    for (size_t i = first; i < first + count; i++)
        samples[i - first] = (int16_t)(word_at(bytes, i / 3) >> 10 * (i % 3) & 1023);
    return true;
}
