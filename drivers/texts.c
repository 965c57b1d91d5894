#include "texts.h"

#include <string.h>

#include "random.h"

/* The one that fixed-against-random tests of AES-128 customarily use. */
static const uint8_t fixed_text[AES_BLOCK] = {0xda, 0x39, 0xa3, 0xee, 0x5e, 0x6b, 0x4b, 0x0d,
                                              0x32, 0x55, 0xbf, 0xef, 0x95, 0x60, 0x18, 0x90};

static enum text_group choose_group(const struct capture_config *config, uint64_t trace)
{
    if (config->texts != TEXTS_TVLA)
        return config->texts == TEXTS_FIXED ? GROUP_FIXED : GROUP_RANDOM;
    struct random_stream coin = random_stream_for(config->seed, trace, RANDOM_GROUP);
    return random_next(&coin) >> 63 ? GROUP_RANDOM : GROUP_FIXED;
}

enum text_group texts_choose(const struct capture_config *config, uint64_t trace,
                             uint8_t plaintext[AES_BLOCK])
{
    enum text_group group = choose_group(config, trace);
    if (config->texts == TEXTS_COUNTER) {
        for (int i = AES_BLOCK - 1; i >= 0; i--, trace >>= 8)
            plaintext[i] = (uint8_t)trace;
    } else if (group == GROUP_FIXED) {
        memcpy(plaintext, fixed_text, AES_BLOCK);
    } else {
        random_fill(random_stream_for(config->seed, trace, RANDOM_PLAINTEXT), plaintext, AES_BLOCK);
    }
    return group;
}

void texts_choose_key(const struct capture_config *config, uint64_t trace, uint8_t key[AES_BLOCK])
{
    if (config->key.is_random)
        random_fill(random_stream_for(config->seed, trace, RANDOM_KEY), key, AES_BLOCK);
    else
        memcpy(key, config->key.bytes, AES_BLOCK);
}
