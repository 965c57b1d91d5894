#include "target/frames.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

#define AES_COMMAND 1
#define CRC_POLYNOMIAL 0x4d

static uint8_t crc8(const uint8_t *bytes, size_t count)
{
    uint8_t crc = 0;
    for (size_t i = 0; i < count; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++)
            crc = (uint8_t)(crc << 1 ^ (crc & 0x80 ? CRC_POLYNOMIAL : 0));
    }
    return crc;
}

uint8_t frame_end(enum target_kind version)
{
    return version == TARGET_SIMPLESERIAL_1 ? '\n' : 0;
}

size_t frame_encode(enum target_kind version, enum request_kind kind,
                    const uint8_t block[AES_BLOCK], uint8_t frame[MAX_REQUEST_BYTES])
{
    if (version == TARGET_SIMPLESERIAL_1) {
        frame[0] = kind == REQUEST_SET_KEY ? 'k' : 'p';
        hex_encode(block, AES_BLOCK, (char *)frame + 1);
        frame[MAX_REQUEST_BYTES - 1] = '\n';
        return MAX_REQUEST_BYTES;
    }
    uint8_t *next = mempcpy(frame, (uint8_t[]){0, AES_COMMAND, (uint8_t)kind, AES_BLOCK}, 4);
    next = mempcpy(next, block, AES_BLOCK);
    *next = crc8(frame + 1, (size_t)(next - frame - 1));
    *++next = 0;
    /* COBS: each zero but the last becomes the distance to the one after it. */
    const size_t last = (size_t)(next - frame);
    for (size_t i = last, zero = last; i-- > 0;) {
        if (frame[i] == 0) {
            frame[i] = (uint8_t)(zero - i);
            zero = i;
        }
    }
    return last + 1;
}

static bool decode_text(const uint8_t *frame, size_t size, struct target_reply *reply)
{
    reply->is_status = size > 0 && frame[0] == 'z';
    const size_t length = reply->is_status ? 1 : AES_BLOCK;
    if (size != 1 + 2 * length || (frame[0] != 'r' && !reply->is_status))
        return false;
    char digits[2 * AES_BLOCK + 1] = "";
    for (size_t i = 1; i < size; i++) {
        if (!isxdigit(frame[i]))
            return false;
        digits[i - 1] = (char)frame[i];
    }
    return hex_decode(digits, reply->bytes, AES_BLOCK) == length;
}

/* Once COBS is undone: a zero, the command, the length, the data and the CRC. */
static bool decode_binary(const uint8_t *frame, size_t size, struct target_reply *reply)
{
    uint8_t packet[AES_BLOCK + 4];
    if (size < 5 || size > sizeof packet || memchr(frame, 0, size))
        return false;
    memcpy(packet, frame, size);
    size_t zero = 0;
    for (; zero < size; zero += frame[zero])
        packet[zero] = 0;
    reply->is_status = packet[1] == 'e';
    const size_t length = reply->is_status ? 1 : AES_BLOCK;
    if (zero != size || size != length + 4 || packet[2] != length || crc8(packet, size) != 0)
        return false;
    memcpy(reply->bytes, packet + 3, length);
    return reply->is_status || packet[1] == 'r';
}

bool frame_decode(enum target_kind version, const uint8_t *frame, size_t size,
                  struct target_reply *reply)
{
    return version == TARGET_SIMPLESERIAL_1 ? decode_text(frame, size, reply)
                                            : decode_binary(frame, size, reply);
}
