#include "chipwhisperer/naeusb.h"

#include <stdio.h>

enum {
    TYPE_OUT = 0x41,
    TYPE_IN = 0xc1,
};

enum {
    REQUEST_READ_BULK = 0x10,
    REQUEST_READ = 0x12,
    REQUEST_WRITE = 0x13,
    REQUEST_VERSION = 0x17,
    REQUEST_UART_DATA = 0x1a,
    REQUEST_UART = 0x1b,
    REQUEST_SYSTEM = 0x22,
};

enum {
    UART_CONFIGURE = 0x10,
    UART_ENABLE = 0x11,
    UART_WAITING = 0x14,
};

#define SYSTEM_RELEASE_LOCK 0x11
#define HEADER_BYTES 8
#define BULK_FROM_BYTES 48
#define CONTROL_BUFFER_BYTES 128
#define UART_RING_BYTES 199
#define OLDEST_FIRMWARE FIRMWARE(0, 30) /* before it, the UART's ring was smaller */

bool naeusb_out(struct scope *scope, uint8_t request, uint16_t value, const void *data, size_t size,
                struct fault *fault)
{
    return usb_control(&scope->usb, (struct usb_request){TYPE_OUT, request, value, 0}, (void *)data,
                       size, fault);
}

bool naeusb_in(struct scope *scope, uint8_t request, uint16_t value, void *data, size_t size,
               struct fault *fault)
{
    return usb_control(&scope->usb, (struct usb_request){TYPE_IN, request, value, 0}, data, size,
                       fault);
}

bool naeusb_greet(struct scope *scope, struct fault *fault)
{
    uint8_t version[3];
    if (!naeusb_in(scope, REQUEST_VERSION, 0, version, sizeof version, fault))
        return false;
    snprintf(scope->firmware, sizeof scope->firmware, "%u.%u.%u", version[0], version[1],
             version[2]);
    struct chipwhisperer *board = (struct chipwhisperer *)scope;
    board->firmware = FIRMWARE(version[0], version[1]);
    board->is_in_step = false;
    if (board->firmware < OLDEST_FIRMWARE)
        return fail_attempt(fault, FAULT_FATAL,
                            "the %s has firmware %s, and 0.30 is the oldest that works; call "
                            "scope.upgrade_firmware() in the chipwhisperer package",
                            scope->usb.name, scope->firmware);
    return usb_drain(&scope->usb, fault);
}

/* An access that was cut short keeps the lock on the FPGA's bus, and the next one stalls. */
static bool send_header(struct scope *scope, uint8_t request, const uint8_t *header, size_t size,
                        struct fault *fault)
{
    if (naeusb_out(scope, request, 0, header, size, fault))
        return true;
    return scope->usb.has_stalled && scope->context->config->driver == DRIVER_LITE &&
           naeusb_out(scope, REQUEST_SYSTEM, SYSTEM_RELEASE_LOCK, NULL, 0, fault) &&
           naeusb_out(scope, request, 0, header, size, fault);
}

/* Bulk data does not say which read it answers. That of a read which was given up may come even
 * after the drain, and would put each trace with the next text. It shows as a surplus. */
static bool check_no_surplus(struct scope *scope, struct fault *fault)
{
    return usb_drain(&scope->usb, fault) &&
           (!scope->usb.has_discarded ||
            fail_attempt(fault, LOSS_SHORT_READ, "the %s sent an earlier trace; check its cable",
                         scope->usb.name));
}

bool naeusb_read(struct scope *scope, uint32_t address, void *data, size_t size,
                 struct fault *fault)
{
    uint8_t header[HEADER_BYTES];
    put_le32(header, (uint32_t)size);
    put_le32(header + 4, address);
    if (size < BULK_FROM_BYTES)
        return send_header(scope, REQUEST_READ, header, sizeof header, fault) &&
               naeusb_in(scope, REQUEST_READ, 0, data, size, fault);
    struct chipwhisperer *board = (struct chipwhisperer *)scope;
    size_t count = 0;
    board->is_in_step =
        send_header(scope, REQUEST_READ_BULK, header, sizeof header, fault) &&
        usb_read(&scope->usb, data, size, &count, fault) &&
        (count == size ||
         fail_attempt(fault, LOSS_SHORT_READ, "the %s sent %zu of %zu bytes; check its cable",
                      scope->usb.name, count, size)) &&
        (board->is_in_step || check_no_surplus(scope, fault));
    return board->is_in_step;
}

bool naeusb_write(struct scope *scope, uint32_t address, uint64_t value, size_t size,
                  struct fault *fault)
{
    uint8_t message[HEADER_BYTES + sizeof value];
    put_le32(message, (uint32_t)size);
    put_le32(message + 4, address);
    put_le32(message + 8, (uint32_t)value);
    put_le32(message + 12, (uint32_t)(value >> 32));
    return send_header(scope, REQUEST_WRITE, message, HEADER_BYTES + size, fault);
}

static struct scope *scope_of(struct line *uart)
{
    return (struct scope *)((char *)uart - offsetof(struct chipwhisperer, uart));
}

/* One command is far less than the ring holds, and the next waits for its answer. */
static bool write_uart(struct line *uart, const uint8_t *bytes, size_t size, struct fault *fault)
{
    return naeusb_out(scope_of(uart), REQUEST_UART_DATA, 0, bytes, size, fault);
}

/* The firmware pads a read of more than it has, so the count comes first. */
static bool read_uart(struct line *uart, uint8_t *bytes, size_t capacity, size_t *count,
                      struct fault *fault)
{
    uint8_t waiting[4];
    if (!naeusb_in(scope_of(uart), REQUEST_UART, UART_WAITING, waiting, sizeof waiting, fault))
        return false;
    uart->has_overflowed |= get_le32(waiting) >= UART_RING_BYTES;
    const size_t size = min_u64(get_le32(waiting), min_u64(capacity, CONTROL_BUFFER_BYTES));
    if (size > 0 && !naeusb_in(scope_of(uart), REQUEST_UART_DATA, 0, bytes, size, fault))
        return false;
    *count = size;
    return true;
}

struct line *naeusb_open_uart(struct scope *scope, uint32_t baud, struct fault *fault)
{
    struct line *uart = &((struct chipwhisperer *)scope)->uart;
    *uart = (struct line){.write = write_uart, .read = read_uart};
    uint8_t settings[7] = {[6] = 8}; /* the rate, one stop bit, no parity, eight bits */
    put_le32(settings, baud);
    const bool ok =
        naeusb_out(scope, REQUEST_UART, UART_CONFIGURE, settings, sizeof settings, fault) &&
        naeusb_out(scope, REQUEST_UART, UART_ENABLE, NULL, 0, fault);
    return ok ? uart : NULL;
}
