#include "chipwhisperer/bitstream.h"

#include <stdlib.h>
#include <string.h>

#include "chipwhisperer/installed.h"
#include "chipwhisperer/naeusb.h"
#include "traces/bytes/zip.h"

enum {
    REQUEST_STATUS = 0x15,
    REQUEST_LOAD = 0x16,
};

enum {
    LOAD_ERASE = 0xa0,
    LOAD_BEGIN = 0xa1,
    LOAD_END = 0xa2,
};

#define MEMBER_NAME "cwlite_interface.bit"
#define PART_NAME "6slx9tqg144"
#define MAX_FILE_BYTES (4 * MIB)
#define PREAMBLE_BYTES 13
#define FIRST_BYTE_SENT                                                                            \
    124                   /* the vendor's constant, which falls in the padding before the sync     \
                           */
#define TRAILING_BYTES 32 /* they clock the FPGA through its start-up */
#define PACKET_BYTES 512
#define TRANSFER_BYTES 65536
#define LOAD_CLOCK_HZ 10000000
#define SETTLE_SECONDS 0.002
#define DONE_POLLS 25
#define BITSTREAM_REMEDY                                                                           \
    "give " MEMBER_NAME ", or the chipwhisperer package's hardware/firmware/cwlite/bitstream.zip"

static size_t big_endian(const uint8_t *bytes, size_t count)
{
    size_t value = 0;
    for (size_t i = 0; i < count; i++)
        value = value << 8 | bytes[i];
    return value;
}

/* After the preamble come the texts a to d, of which b is the part, and then the data as e. */
bool bitstream_is_for_lite(const uint8_t *file, size_t size)
{
    size_t at = PREAMBLE_BYTES;
    for (int field = 'a'; field <= 'd'; field++) {
        if (at + 3 > size || file[at] != field)
            return false;
        const size_t length = big_endian(file + at + 1, 2);
        at += 3 + length;
        if (at > size || (field == 'b' && (length != sizeof PART_NAME ||
                                           memcmp(file + at - length, PART_NAME, length) != 0)))
            return false;
    }
    if (at + 5 > size || file[at] != 'e' || big_endian(file + at + 1, 4) != size - at - 5)
        return false;
    const uint8_t *sync = memmem(file + at, size - at, "\xaa\x99\x55\x66", 4);
    return sync && sync - file > FIRST_BYTE_SENT;
}

static struct source *open_bit_file(const char *path, struct error *error)
{
    struct source *file = source_open_file(path, error);
    uint8_t start[4];
    if (!file || file->size < sizeof start || !source_read(file, start, sizeof start, 0, error) ||
        !is_zip(start))
        return file;
    source_close(file);
    struct zip zip = {0};
    struct source *member = NULL;
    if (zip_open(&zip, path, error)) {
        const struct zip_entry *entry = zip_find(&zip, MEMBER_NAME);
        if (entry)
            member = zip_open_member(&zip, entry, error);
        else
            error_set(error, ERROR_INPUT, NULL,
                      "%s: holds no bitstream for the Lite; " BITSTREAM_REMEDY, path);
    }
    zip_close(&zip);
    return member;
}

/* The file with its trailing bytes, to free(). */
static uint8_t *read_bitstream(const char *path, size_t *size, struct error *error)
{
    struct source *source = open_bit_file(path, error);
    if (!source)
        return NULL;
    *size = min_u64(source->size, MAX_FILE_BYTES);
    uint8_t *bytes = allocate(*size + TRAILING_BYTES + 1, 1, error);
    const bool ok =
        bytes && source_read(source, bytes, *size, 0, error) &&
        (bitstream_is_for_lite(bytes, *size) ||
         fail_input(error, "%s: is no whole bitstream for the Lite's FPGA; " BITSTREAM_REMEDY,
                    path)) &&
        source_check(source, error);
    source_close(source);
    if (!ok) {
        free(bytes);
        return NULL;
    }
    memset(bytes + *size, 0xff, TRAILING_BYTES + 1);
    *size += TRAILING_BYTES;
    *size += (*size - FIRST_BYTE_SENT) % PACKET_BYTES == 0; /* the firmware needs a short packet */
    return bytes;
}

bool bitstream_check(const char *path, struct error *error)
{
    size_t size = 0;
    uint8_t *bytes = read_bitstream(path, &size, error);
    const bool ok = bytes != NULL;
    free(bytes);
    return ok;
}

static bool read_done_pin(struct scope *scope, bool *is_done, struct fault *fault)
{
    uint8_t status[4] = {0};
    const bool ok = naeusb_in(scope, REQUEST_STATUS, 0, status, sizeof status, fault);
    *is_done = status[0] & 1;
    return ok;
}

static bool send_bitstream(struct scope *scope, const uint8_t *bytes, size_t size, const char *path,
                           struct fault *fault)
{
    const atomic_bool *stopping = &scope->context->stopping;
    uint8_t rate[4];
    put_le32(rate, LOAD_CLOCK_HZ);
    const bool takes_rate = ((struct chipwhisperer *)scope)->firmware >= FIRMWARE(0, 52);
    bool ok =
        naeusb_out(scope, REQUEST_LOAD, LOAD_ERASE, rate, takes_rate ? sizeof rate : 0, fault) &&
        pause_unless(stopping, SETTLE_SECONDS, fault) &&
        naeusb_out(scope, REQUEST_LOAD, LOAD_BEGIN, NULL, 0, fault) &&
        pause_unless(stopping, SETTLE_SECONDS, fault);
    for (size_t at = FIRST_BYTE_SENT; ok && at < size; at += TRANSFER_BYTES)
        ok = usb_write(&scope->usb, bytes + at, min_u64(size - at, TRANSFER_BYTES), fault);
    bool is_done = false;
    for (int polls = 0; ok && !is_done && polls < DONE_POLLS; polls++)
        ok = pause_unless(stopping, SETTLE_SECONDS, fault) && read_done_pin(scope, &is_done, fault);
    return ok && naeusb_out(scope, REQUEST_LOAD, LOAD_END, NULL, 0, fault) &&
           (is_done || fail_attempt(fault, FAULT_FATAL,
                                    "the FPGA of the %s did not accept %s; plug it in again, or "
                                    "choose another capture.bitstream",
                                    scope->usb.name, path));
}

static bool load_file(struct scope *scope, const char *path, struct fault *fault)
{
    size_t size = 0;
    fault->kind = FAULT_FATAL;
    uint8_t *bytes = read_bitstream(path, &size, &fault->error);
    const bool ok = bytes && send_bitstream(scope, bytes, size, path, fault);
    free(bytes);
    return ok;
}

bool bitstream_load(struct scope *scope, struct fault *fault)
{
    const char *given = scope->context->config->hardware.bitstream;
    if (given)
        return load_file(scope, given, fault);
    bool is_done = false;
    if (!read_done_pin(scope, &is_done, fault))
        return false;
    if (is_done)
        return true;
    char found[PATH_MAX];
    if (!find_installed_file("hardware/firmware/cwlite/bitstream.zip", found))
        return fail_attempt(fault, FAULT_FATAL,
                            "the %s needs a bitstream, and no chipwhisperer package of version 6 "
                            "was found; activate its environment, or set capture.bitstream",
                            scope->usb.name);
    return load_file(scope, found, fault);
}
