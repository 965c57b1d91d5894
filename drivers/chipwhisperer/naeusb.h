/* NewAE's USB protocol, which all ChipWhisperers share: requests, registers and the UART. */
#pragma once

#include "scope.h"

struct chipwhisperer {
    struct scope scope;
    struct line uart;
    unsigned firmware; /* major x 256 + minor */
    bool is_in_step;   /* no earlier read can still be answered */
};

#define FIRMWARE(major, minor) ((major)*256U + (minor))

/* Clears what an earlier program left unread, and reads the firmware's version. */
bool naeusb_greet(struct scope *scope, struct fault *fault);

bool naeusb_out(struct scope *scope, uint8_t request, uint16_t value, const void *data, size_t size,
                struct fault *fault);
bool naeusb_in(struct scope *scope, uint8_t request, uint16_t value, void *data, size_t size,
               struct fault *fault);

/* An address names a whole register, which is read from its first byte. */
bool naeusb_read(struct scope *scope, uint32_t address, void *data, size_t size,
                 struct fault *fault);
/* Of up to 8 bytes, given as a little-endian number. */
bool naeusb_write(struct scope *scope, uint32_t address, uint64_t value, size_t size,
                  struct fault *fault);

struct line *naeusb_open_uart(struct scope *scope, uint32_t baud, struct fault *fault);
