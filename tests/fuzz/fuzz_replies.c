/* Whatever a scope or a target sends, and bitstream files. */
#include <stdlib.h>
#include <string.h>

#include "chipwhisperer/bitstream.h"
#include "chipwhisperer/lite_fifo.h"
#include "harness.h"
#include "scpi/replies.h"
#include "target/frames.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct target_reply reply;
    frame_decode(TARGET_SIMPLESERIAL_1, data, size, &reply);
    frame_decode(TARGET_SIMPLESERIAL_2, data, size, &reply);
    int16_t samples[5];
    lite_fifo_unpack(data, size, samples, COUNT_OF(samples));
    bitstream_is_for_lite(data, size);

    struct usbtmc_header header;
    struct range block;
    if ((usbtmc_parse_header(data, size, 2, 100, &header) && header.length > 100) ||
        (scpi_find_block(data, size, &block) && (block.begin > block.end || block.end > size)))
        abort();
    double number;
    char *text = strndup((const char *)data, size);
    scpi_parse_number(text, &number);
    free(text);
    return 0;
}
