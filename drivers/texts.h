/* The plaintexts and keys that a capture sends to its target. */
#pragma once

#include "capture.h"

enum text_group {
    GROUP_FIXED,
    GROUP_RANDOM,
};

/* Depends only on the mode, the seed and the index. The group means something for `tvla`. */
enum text_group texts_choose(const struct capture_config *config, uint64_t trace,
                             uint8_t plaintext[AES_BLOCK]);
void texts_choose_key(const struct capture_config *config, uint64_t trace, uint8_t key[AES_BLOCK]);
