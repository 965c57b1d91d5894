/* Transfers to and from one claimed interface, through libusb. */
#pragma once

#include "fault.h"

#define USB_TEXT_SIZE 128

/* Zero-initialise to begin. */
struct usb_device {
    struct libusb_context *library;
    struct libusb_device_handle *handle;
    char name[USB_TEXT_SIZE], serial[USB_TEXT_SIZE];
    uint8_t interface, bulk_in, bulk_out;
    uint16_t packet_size;
    bool is_claimed;
    double timeout_seconds;
    bool has_stalled;   /* in the last transfer */
    bool has_discarded; /* in the last drain */
};

/* A control transfer's setup. The top bit of the type is the direction. */
struct usb_request {
    uint8_t type, request;
    uint16_t value, index;
};

/* These fail with FAULT_UNPLUGGED or LOSS_SHORT_READ. The first two move all `size` bytes. */
bool usb_control(struct usb_device *usb, struct usb_request request, void *data, size_t size,
                 struct fault *fault);
bool usb_write(struct usb_device *usb, const void *data, size_t size, struct fault *fault);
bool usb_read(struct usb_device *usb, void *data, size_t capacity, size_t *count,
              struct fault *fault);
/* Discards what the device still has to send, which would pass for the answer to the next read. */
bool usb_drain(struct usb_device *usb, struct fault *fault);
bool usb_clear_halt(struct usb_device *usb, uint8_t endpoint, struct fault *fault);

void usb_close(struct usb_device *usb);

static inline void put_le32(uint8_t *bytes, uint32_t value)
{
    for (int i = 0; i < 4; i++)
        bytes[i] = (uint8_t)(value >> 8 * i);
}

static inline uint32_t get_le32(const uint8_t *bytes)
{
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}
