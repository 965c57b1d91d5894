/* The conversation with a SimpleSerial target, kept in step so that no answer meets another text.
 */
#pragma once

#include "driver.h"
#include "target/line.h"

#define TARGET_BUFFER_BYTES 128

/* Set the first two, and zero the rest. */
struct target {
    const struct driver_context *context;
    struct line *line;
    bool is_in_step; /* it has `key`, and owes no answer. Clear it after any loss */
    uint8_t key[AES_BLOCK];
    uint8_t received[TARGET_BUFFER_BYTES];
    size_t received_count;
};

uint32_t target_baud(const struct hardware_config *hardware);

/* Leaves the target idle, with this key. */
bool target_prepare(struct target *target, const uint8_t key[AES_BLOCK], struct fault *fault);
bool target_send(struct target *target, const uint8_t plaintext[AES_BLOCK], struct fault *fault);
/* Waits at most until clock_seconds() is past `limit`. */
bool target_receive(struct target *target, uint8_t ciphertext[AES_BLOCK], double limit,
                    struct fault *fault);
