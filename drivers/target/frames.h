/* The bytes of SimpleSerial 1.1 and 2.1, as the AES firmware speaks them. */
#pragma once

#include "capture.h"

#define MAX_REQUEST_BYTES 34

/* The values are version 2.1's sub-commands. */
enum request_kind {
    REQUEST_ENCRYPT = 1,
    REQUEST_SET_KEY = 2,
};

struct target_reply {
    bool is_status; /* which ends every command; otherwise it is a ciphertext */
    uint8_t bytes[AES_BLOCK];
};

/* Returns the frame's size. */
size_t frame_encode(enum target_kind version, enum request_kind kind,
                    const uint8_t block[AES_BLOCK], uint8_t frame[MAX_REQUEST_BYTES]);
/* The byte that ends a frame. */
uint8_t frame_end(enum target_kind version);
/* The frame comes without that byte. False if it is damaged, or is neither kind of reply. */
bool frame_decode(enum target_kind version, const uint8_t *frame, size_t size,
                  struct target_reply *reply);
