/* Messages to and from a test instrument, by the USB Test and Measurement Class. */
#pragma once

#include "scpi/profile.h"
#include "usb/device.h"

#define USBTMC_TRANSFER_BYTES (256 * 1024)

/* Set `usb`, and zero the rest. */
struct usbtmc {
    struct usb_device *usb;
    uint8_t tag;
    bool is_reading; /* a transfer was asked for, and has not come in full */
    uint8_t transfer[USBTMC_TRANSFER_BYTES];
};

/* Adds the line end. The command has at most 2 * MAX_COMMAND_LENGTH characters. */
bool usbtmc_send(struct usbtmc *link, const char *command, struct fault *fault);
/* One whole message. *size is `capacity` if that was too little. */
bool usbtmc_receive(struct usbtmc *link, uint8_t *message, size_t capacity, size_t *size,
                    struct fault *fault);
/* Has the instrument drop every command and answer that is under way. */
bool usbtmc_clear(struct usbtmc *link, struct fault *fault);
