#include "variants.h"

/* steps[k][b] is the effect of byte b with k more bytes after it. */
static uint32_t steps[8][256];

static uint32_t crc32c(uint32_t crc, const void *data, size_t size)
{
    const uint8_t *bytes = data;
    crc = ~crc;
    for (; size >= 8; size -= 8, bytes += 8) {
        uint32_t next = 0;
        for (unsigned i = 0; i < 8; i++)
            next ^= steps[7 - i][bytes[i] ^ (i < 4 ? (uint8_t)(crc >> 8 * i) : 0)];
        crc = next;
    }
    for (; size > 0; size--)
        crc = crc >> 8 ^ steps[0][(uint8_t)crc ^ *bytes++];
    return ~crc;
}

void install_scalar_crc32c(struct kernels *kernels)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (unsigned k = 0; k < 8; k++) {
            for (unsigned bit = 0; bit < 8; bit++)
                crc = crc32c_times_x(crc);
            steps[k][byte] = crc;
        }
    }
    kernels->crc32c = crc32c;
}
