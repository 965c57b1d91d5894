/* What an instrument sends back: USBTMC's header, and IEEE 488.2's blocks and numbers. */
#pragma once

#include "base/range.h"

#include <stddef.h>

#define USBTMC_HEADER_BYTES 12

enum {
    USBTMC_MESSAGE_OUT = 1,
    USBTMC_MESSAGE_IN = 2,
};

struct usbtmc_header {
    uint32_t length;
    bool ends_message;
};

/* False unless it answers the request with this tag, with at most `most` bytes. */
bool usbtmc_parse_header(const uint8_t *bytes, size_t size, uint8_t tag, size_t most,
                         struct usbtmc_header *header);
/* Where the data lies in a whole message with one block: #15hello, #(5)hello or #0hello. */
bool scpi_find_block(const uint8_t *message, size_t size, struct range *data);
/* A finite decimal number, after an echo of the query's header if there is one. */
bool scpi_parse_number(const char *answer, double *number);
