#include "scpi/usbtmc.h"

#include <string.h>
#include <time.h>

#include "scpi/replies.h"

enum {
    TYPE_INTERFACE_IN = 0xa1,
    TYPE_ENDPOINT_IN = 0xa2,
};

enum {
    INITIATE_ABORT_BULK_IN = 3,
    CHECK_ABORT_BULK_IN = 4,
    INITIATE_CLEAR = 5,
    CHECK_CLEAR = 6,
};

enum {
    STATUS_SUCCESS = 1,
    STATUS_PENDING = 2,
};

#define ALIGNMENT 4
/* Leaves room in a transfer for the header, the padding and a last packet of any size. */
#define MAX_PAYLOAD_BYTES (USBTMC_TRANSFER_BYTES - 2 * 65536)
#define STATUS_POLLS 500
#define STATUS_POLL_NANOSECONDS 10000000

static void put_header(struct usbtmc *link, uint8_t kind, size_t length)
{
    link->tag = link->tag % 255 + 1;
    const uint8_t header[USBTMC_HEADER_BYTES] = {
        kind, link->tag, (uint8_t)~link->tag, [8] = kind == USBTMC_MESSAGE_OUT};
    memcpy(link->transfer, header, sizeof header);
    put_le32(link->transfer + 4, (uint32_t)length);
}

bool usbtmc_send(struct usbtmc *link, const char *command, struct fault *fault)
{
    const size_t length = strlen(command) + 1;
    put_header(link, USBTMC_MESSAGE_OUT, length);
    memcpy(mempcpy(link->transfer + USBTMC_HEADER_BYTES, command, length - 1),
           (uint8_t[ALIGNMENT]){'\n'}, ALIGNMENT);
    return usb_write(link->usb, link->transfer, USBTMC_HEADER_BYTES + round_up(length, ALIGNMENT),
                     fault);
}

static bool fail_garbled(const struct usbtmc *link, struct fault *fault)
{
    return fail_attempt(fault, LOSS_SHORT_READ,
                        "the answer of the %s is cut short or out of turn; check its cable",
                        link->usb->name);
}

/* Whole packets, since the instrument may pad. Some send an empty one first. */
static bool read_part(struct usbtmc *link, size_t wanted, size_t *received, struct fault *fault)
{
    const size_t capacity = round_up(wanted - *received + ALIGNMENT, link->usb->packet_size);
    size_t count = 0;
    for (int reads = 0; count == 0 && reads < 2; reads++) {
        if (!usb_read(link->usb, link->transfer + *received, capacity, &count, fault))
            return false;
    }
    *received += count;
    return count > 0 || fail_garbled(link, fault);
}

/* Only the first part of a transfer has the header. */
static bool read_transfer(struct usbtmc *link, size_t most, struct usbtmc_header *header,
                          struct fault *fault)
{
    put_header(link, USBTMC_MESSAGE_IN, most);
    link->is_reading = true;
    size_t received = 0;
    if (!usb_write(link->usb, link->transfer, USBTMC_HEADER_BYTES, fault) ||
        !read_part(link, USBTMC_HEADER_BYTES + most, &received, fault))
        return false;
    if (!usbtmc_parse_header(link->transfer, received, link->tag, most, header) ||
        (header->length == 0 && !header->ends_message))
        return fail_garbled(link, fault);
    while (received < USBTMC_HEADER_BYTES + header->length) {
        if (!read_part(link, USBTMC_HEADER_BYTES + header->length, &received, fault))
            return false;
    }
    link->is_reading = false;
    return true;
}

bool usbtmc_receive(struct usbtmc *link, uint8_t *message, size_t capacity, size_t *size,
                    struct fault *fault)
{
    *size = 0;
    for (struct usbtmc_header header = {0}; !header.ends_message && *size < capacity;) {
        if (!read_transfer(link, min_u64(capacity - *size, MAX_PAYLOAD_BYTES), &header, fault))
            return false;
        memcpy(message + *size, link->transfer + USBTMC_HEADER_BYTES, header.length);
        *size += header.length;
    }
    return true;
}

static bool await_success(struct usbtmc *link, struct usb_request check, size_t size,
                          struct fault *fault)
{
    uint8_t status[8] = {STATUS_PENDING};
    for (int polls = 0; status[0] == STATUS_PENDING && polls < STATUS_POLLS; polls++) {
        if (polls > 0)
            nanosleep(&(struct timespec){.tv_nsec = STATUS_POLL_NANOSECONDS}, NULL);
        if (!usb_control(link->usb, check, status, size, fault))
            return false;
        const bool holds_data = status[0] == STATUS_PENDING && status[1] & 1;
        if (holds_data && !usb_drain(link->usb, fault))
            return false;
    }
    return status[0] == STATUS_SUCCESS ||
           fail_attempt(fault, LOSS_SHORT_READ, "the %s does not recover; switch it off and on",
                        link->usb->name);
}

static bool abort_reading(struct usbtmc *link, struct fault *fault)
{
    const uint8_t endpoint = link->usb->bulk_in;
    const struct usb_request start = {TYPE_ENDPOINT_IN, INITIATE_ABORT_BULK_IN, link->tag,
                                      endpoint};
    const struct usb_request check = {TYPE_ENDPOINT_IN, CHECK_ABORT_BULK_IN, 0, endpoint};
    uint8_t status[2];
    link->is_reading = false;
    /* Any other status means that there is nothing to abort. */
    return usb_control(link->usb, start, status, sizeof status, fault) &&
           usb_drain(link->usb, fault) &&
           (status[0] != STATUS_SUCCESS || await_success(link, check, 8, fault));
}

bool usbtmc_clear(struct usbtmc *link, struct fault *fault)
{
    const struct usb_request start = {TYPE_INTERFACE_IN, INITIATE_CLEAR, 0, link->usb->interface};
    const struct usb_request check = {TYPE_INTERFACE_IN, CHECK_CLEAR, 0, link->usb->interface};
    uint8_t status;
    return (!link->is_reading || abort_reading(link, fault)) &&
           usb_control(link->usb, start, &status, 1, fault) &&
           await_success(link, check, 2, fault) &&
           usb_clear_halt(link->usb, link->usb->bulk_out, fault);
}
