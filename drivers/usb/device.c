#include "usb/device.h"

#include <libusb.h>
#include <math.h>

/* A transfer cannot be stopped by a signal, so a long wait for triggers does not extend to it. */
#define SHORTEST_TIMEOUT_SECONDS 0.5
#define LONGEST_TIMEOUT_SECONDS 10.0
#define SLOWEST_BYTES_PER_SECOND 1e5
#define DRAIN_MILLISECONDS 30
#define DRAIN_BYTES 16384
#define MAX_DRAIN_READS 4096

static unsigned timeout_for(const struct usb_device *usb, size_t size)
{
    const double wait =
        fmin(fmax(usb->timeout_seconds, SHORTEST_TIMEOUT_SECONDS), LONGEST_TIMEOUT_SECONDS);
    return (unsigned)(1000 * (wait + (double)size / SLOWEST_BYTES_PER_SECOND));
}

static bool check_status(struct usb_device *usb, int status, const char *what, struct fault *fault)
{
    usb->has_stalled = status == LIBUSB_ERROR_PIPE;
    if (status == LIBUSB_ERROR_NO_DEVICE)
        return fail_attempt(fault, FAULT_UNPLUGGED, "the %s has left the bus; check its cable",
                            usb->name);
    return status >= 0 ||
           fail_attempt(fault, LOSS_SHORT_READ,
                        "%s of the %s failed (%s); check its cable, or plug it in again", what,
                        usb->name, libusb_strerror(status));
}

static bool check_count(const struct usb_device *usb, int count, size_t size, struct fault *fault)
{
    return (size_t)count == size ||
           fail_attempt(fault, LOSS_SHORT_READ,
                        "the %s moved %d of %zu bytes; check its cable, or plug it in again",
                        usb->name, count, size);
}

bool usb_control(struct usb_device *usb, struct usb_request request, void *data, size_t size,
                 struct fault *fault)
{
    const int count =
        libusb_control_transfer(usb->handle, request.type, request.request, request.value,
                                request.index, data, (uint16_t)size, timeout_for(usb, size));
    return check_status(usb, count, "a USB request", fault) && check_count(usb, count, size, fault);
}

/* An endpoint that has stalled stays so until it is told otherwise. */
static int transfer(struct usb_device *usb, uint8_t endpoint, void *data, size_t size, int *count,
                    unsigned milliseconds)
{
    const int status =
        libusb_bulk_transfer(usb->handle, endpoint, data, (int)size, count, milliseconds);
    if (status == LIBUSB_ERROR_PIPE)
        libusb_clear_halt(usb->handle, endpoint);
    return status;
}

bool usb_write(struct usb_device *usb, const void *data, size_t size, struct fault *fault)
{
    int count = 0;
    const int status =
        transfer(usb, usb->bulk_out, (void *)data, size, &count, timeout_for(usb, size));
    return check_status(usb, status, "a USB write", fault) && check_count(usb, count, size, fault);
}

bool usb_read(struct usb_device *usb, void *data, size_t capacity, size_t *count,
              struct fault *fault)
{
    int moved = 0;
    const int status =
        transfer(usb, usb->bulk_in, data, capacity, &moved, timeout_for(usb, capacity));
    *count = (size_t)moved;
    return check_status(usb, status, "a USB read", fault);
}

bool usb_drain(struct usb_device *usb, struct fault *fault)
{
    uint8_t discarded[DRAIN_BYTES];
    usb->has_discarded = false;
    for (int reads = 0; reads < MAX_DRAIN_READS; reads++) {
        int count = 0;
        const int status =
            transfer(usb, usb->bulk_in, discarded, sizeof discarded, &count, DRAIN_MILLISECONDS);
        usb->has_discarded |= count > 0;
        if (status == LIBUSB_ERROR_TIMEOUT && count == 0)
            return true;
        if (status != LIBUSB_ERROR_TIMEOUT && !check_status(usb, status, "a USB read", fault))
            return false;
    }
    return fail_attempt(fault, LOSS_SHORT_READ, "the %s keeps sending unasked; plug it in again",
                        usb->name);
}

bool usb_clear_halt(struct usb_device *usb, uint8_t endpoint, struct fault *fault)
{
    return check_status(usb, libusb_clear_halt(usb->handle, endpoint), "a USB request", fault);
}

void usb_close(struct usb_device *usb)
{
    if (usb->is_claimed)
        libusb_release_interface(usb->handle, usb->interface);
    if (usb->handle)
        libusb_close(usb->handle);
    if (usb->library)
        libusb_exit(usb->library);
    *usb = (struct usb_device){0};
}
