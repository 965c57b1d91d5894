#include "target/target.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "target/frames.h"

#define POLL_SECONDS 0.0005
#define QUIET_SECONDS 0.05
#define STATUS_UNEXPECTED_ZERO 5
#define LINE_REMEDY "check capture.target, capture.baud and the wiring"

uint32_t target_baud(const struct hardware_config *hardware)
{
    return hardware->baud                              ? (uint32_t)hardware->baud
           : hardware->target == TARGET_SIMPLESERIAL_1 ? 38400
                                                       : 230400;
}

static enum target_kind version_of(const struct target *target)
{
    return target->context->config->hardware.target;
}

static double limit_from_now(const struct target *target)
{
    return clock_seconds() + target->context->config->hardware.timeout_seconds;
}

static bool read_more(struct target *target, size_t *count, struct fault *fault)
{
    *count = 0;
    const bool ok =
        target->line->read(target->line, target->received + target->received_count,
                           sizeof target->received - target->received_count, count, fault);
    target->received_count += *count;
    return ok;
}

static bool fail_garbled(struct fault *fault)
{
    return fail_attempt(fault, LOSS_BAD_CHECKSUM, "the target's answer is garbled; " LINE_REMEDY);
}

static bool fail_late(const struct target *target, struct fault *fault)
{
    if (target->received_count)
        return fail_attempt(fault, LOSS_SHORT_READ, "the target's answer broke off; " LINE_REMEDY);
    return fail_attempt(fault, LOSS_TARGET_SILENT,
                        "the target did not answer %s at %" PRIu32 " baud; check its power and "
                        "firmware, capture.target, capture.baud and capture.timeout_seconds",
                        target_names[version_of(target)],
                        target_baud(&target->context->config->hardware));
}

static bool receive_frame(struct target *target, struct target_reply *reply, double limit,
                          struct fault *fault)
{
    const uint8_t *end;
    while (
        !(end = memchr(target->received, frame_end(version_of(target)), target->received_count))) {
        if (target->received_count == sizeof target->received)
            return fail_garbled(fault);
        const bool is_late =
            clock_seconds() > limit; /* before looking, since we may be the slow one */
        size_t count;
        if (!read_more(target, &count, fault))
            return false;
        if (target->line->has_overflowed)
            return fail_attempt(fault, LOSS_OVERRUN,
                                "the target sent more than the scope's UART holds; remove any "
                                "other output from its firmware");
        if (count == 0 && is_late)
            return fail_late(target, fault);
        if (count == 0 && !pause_unless(&target->context->stopping, POLL_SECONDS, fault))
            return false;
    }
    const size_t size = (size_t)(end - target->received);
    const bool ok = frame_decode(version_of(target), target->received, size, reply);
    target->received_count -= size + 1;
    memmove(target->received, end + 1, target->received_count);
    return ok || fail_garbled(fault);
}

static bool check_status(const struct target_reply *reply, struct fault *fault)
{
    if (!reply->is_status)
        return fail_garbled(fault);
    return reply->bytes[0] == 0 ||
           fail_attempt(fault, LOSS_BAD_CHECKSUM,
                        "the target refused a command with status %u; " LINE_REMEDY,
                        reply->bytes[0]);
}

static bool send_block(struct target *target, enum request_kind kind,
                       const uint8_t block[AES_BLOCK], struct fault *fault)
{
    uint8_t frame[MAX_REQUEST_BYTES];
    const size_t size = frame_encode(version_of(target), kind, block, frame);
    return target->line->write(target->line, frame, size, fault);
}

/* Ends any command that the target is in the middle of, and waits for silence. */
static bool fall_quiet(struct target *target, struct fault *fault)
{
    const uint8_t ends[] = {frame_end(version_of(target)), frame_end(version_of(target))};
    if (!target->line->write(target->line, ends, sizeof ends, fault))
        return false;
    const double limit = limit_from_now(target);
    for (size_t count = 1; count > 0;) {
        const bool is_late = clock_seconds() > limit;
        const bool more_waits = count == sizeof target->received;
        target->received_count = 0;
        if ((!more_waits && !pause_unless(&target->context->stopping, QUIET_SECONDS, fault)) ||
            !read_more(target, &count, fault))
            return false;
        if (count > 0 && is_late)
            return fail_attempt(fault, LOSS_BAD_CHECKSUM,
                                "the target keeps sending unasked; " LINE_REMEDY);
    }
    target->line->has_overflowed = false;
    return true;
}

/* A target works in order. So once it has confirmed the key, no earlier text can still trigger the
 * scope or be answered. What comes before that is late, and is skipped. */
static bool set_key(struct target *target, const uint8_t key[AES_BLOCK], struct fault *fault)
{
    if (!send_block(target, REQUEST_SET_KEY, key, fault))
        return false;
    const double limit = limit_from_now(target);
    struct target_reply reply = {0};
    for (bool ends_late_answer = false;; ends_late_answer = !reply.is_status) {
        if (!receive_frame(target, &reply, limit, fault))
            return false;
        if (reply.is_status && !ends_late_answer && reply.bytes[0] != STATUS_UNEXPECTED_ZERO)
            break;
        if (target->received_count == 0 && clock_seconds() > limit)
            return fail_garbled(fault);
    }
    memcpy(target->key, key, AES_BLOCK);
    return check_status(&reply, fault);
}

bool target_prepare(struct target *target, const uint8_t key[AES_BLOCK], struct fault *fault)
{
    size_t count;
    if (target->is_in_step && !target->received_count && !read_more(target, &count, fault))
        return false;
    /* Bytes that nobody asked for may be a restart, after which the key is gone. */
    if (target->is_in_step && !target->received_count)
        return memcmp(target->key, key, AES_BLOCK) == 0 || set_key(target, key, fault);
    target->is_in_step = fall_quiet(target, fault) && set_key(target, key, fault);
    return target->is_in_step;
}

bool target_send(struct target *target, const uint8_t plaintext[AES_BLOCK], struct fault *fault)
{
    return send_block(target, REQUEST_ENCRYPT, plaintext, fault);
}

bool target_receive(struct target *target, uint8_t ciphertext[AES_BLOCK], double limit,
                    struct fault *fault)
{
    struct target_reply reply;
    if (!receive_frame(target, &reply, limit, fault))
        return false;
    if (reply.is_status)
        return check_status(&reply, fault) && fail_garbled(fault);
    memcpy(ciphertext, reply.bytes, AES_BLOCK);
    return receive_frame(target, &reply, limit_from_now(target), fault) &&
           check_status(&reply, fault);
}
