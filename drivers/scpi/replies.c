#include "scpi/replies.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "usb/device.h"

#define MAX_DIGITS 9
#define SCPI_INFINITY 9.9e37 /* and 9.91e37 is its NaN */

bool usbtmc_parse_header(const uint8_t *bytes, size_t size, uint8_t tag, size_t most,
                         struct usbtmc_header *header)
{
    if (size < USBTMC_HEADER_BYTES || bytes[0] != USBTMC_MESSAGE_IN || bytes[1] != tag ||
        (bytes[2] ^ tag) != 0xff)
        return false;
    *header = (struct usbtmc_header){get_le32(bytes + 4), bytes[8] & 1};
    return header->length <= most;
}

/* Some instruments end the message with two of them. */
static bool is_line_end(const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] != '\n' && bytes[i] != '\r')
            return false;
    }
    return size <= 2;
}

bool scpi_find_block(const uint8_t *message, size_t size, struct range *data)
{
    const uint8_t *mark = memchr(message, '#', size);
    if (!mark || mark + 1 == message + size)
        return false;
    const uint8_t form = mark[1];
    size_t at = (size_t)(mark - message) + 2;
    if (form == '0') {
        *data = (struct range){at, size - 1};
        return at < size && message[size - 1] == '\n';
    }
    if (form != '(' && !isdigit(form))
        return false;
    const size_t most = form == '(' ? MAX_DIGITS : (size_t)(form - '0');
    size_t digits = 0;
    size_t length = 0;
    for (; digits < most && at < size && isdigit(message[at]); digits++)
        length = 10 * length + (size_t)(message[at++] - '0');
    if (form == '(' ? digits == 0 || at == size || message[at++] != ')' : digits != most)
        return false;
    *data = (struct range){at, at + length};
    return length <= size - at && is_line_end(message + data->end, size - data->end);
}

bool scpi_parse_number(const char *answer, double *number)
{
    const char *blank = strchr(answer, ' ');
    if (blank && (answer[0] == ':' || isalpha((unsigned char)answer[0])))
        answer = blank + 1;
    char *end;
    *number = strtod(answer, &end);
    return end > answer && !*end && !answer[strspn(answer, "0123456789+-.eE")] &&
           fabs(*number) < SCPI_INFINITY;
}
