#include "traces/formats/npz_writer.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/files.h"
#include "base/text.h"
#include "traces/formats/numpy/npy_header.h"
#include "traces/formats/raw.h"

/* The records are those of PKWARE's APPNOTE.TXT, section 4.3. */
#define LOCAL_HEADER 0x04034b50
#define DIRECTORY_ENTRY 0x02014b50
#define ZIP64_END 0x06064b50
#define ZIP64_LOCATOR 0x07064b50
#define DIRECTORY_END 0x06054b50
#define LOCAL_CRC_OFFSET 14
#define VERSION_PLAIN 20
#define VERSION_ZIP64 45
#define MADE_ON_UNIX 0x300
#define NAME_IS_UTF8 0x800
#define FIRST_OF_JANUARY_1980 0x21 /* always, so that equal arrays give equal files */
#define REGULAR_FILE_MODE 0100644

#define MAX_NAME_BYTES 255
#define BUFFER_BYTES (256 * KIB)

struct member {
    char *name;
    uint64_t offset, size;
    uint32_t crc;
};

struct npz_writer {
    struct new_file file;
    struct member *members;
    size_t member_count;
    size_t value_size; /* of the last member */
    uint64_t values_left;
    uint64_t flushed;
    size_t buffered;
    uint8_t buffer[BUFFER_BYTES];
};

struct record {
    uint8_t bytes[128 + MAX_NAME_BYTES];
    size_t size;
};

static void put(struct record *record, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        record->bytes[record->size++] = (uint8_t)(value >> 8 * i);
}

static bool flush(struct npz_writer *npz, struct error *error)
{
    if (!write_at(npz->file.descriptor, npz->buffer, npz->buffered, npz->flushed, npz->file.path,
                  error))
        return false;
    npz->flushed += npz->buffered;
    npz->buffered = 0;
    return true;
}

static bool append(struct npz_writer *npz, const void *data, size_t size, struct error *error)
{
    for (size_t done = 0; done < size;) {
        size_t part = min_u64(size - done, BUFFER_BYTES - npz->buffered);
        memcpy(npz->buffer + npz->buffered, (const char *)data + done, part);
        npz->buffered += part;
        done += part;
        if (npz->buffered == BUFFER_BYTES && !flush(npz, error))
            return false;
    }
    return true;
}

static bool append_to_member(struct npz_writer *npz, const void *data, size_t size,
                             struct error *error)
{
    struct member *member = &npz->members[npz->member_count - 1];
    if (size) /* zlib takes a null pointer as a request to start again */
        member->crc = (uint32_t)crc32_z(member->crc, data, size);
    return append(npz, data, size, error);
}

/* A directory entry is the local header with a few more fields. */
static bool append_header(struct npz_writer *npz, const struct member *member, bool in_directory,
                          struct error *error)
{
    bool zip64 = max_u64(member->size, member->offset) >= UINT32_MAX;
    size_t wide_values = in_directory ? 3 : 2;
    size_t name_length = strlen(member->name);
    struct record record = {0};
    put(&record, in_directory ? DIRECTORY_ENTRY : LOCAL_HEADER, 4);
    if (in_directory)
        put(&record, MADE_ON_UNIX | VERSION_ZIP64, 2);
    put(&record, zip64 ? VERSION_ZIP64 : VERSION_PLAIN, 2);
    put(&record, NAME_IS_UTF8, 2);
    put(&record, 0, 4); /* stored, at midnight */
    put(&record, FIRST_OF_JANUARY_1980, 2);
    put(&record, member->crc, 4);
    put(&record, zip64 ? UINT32_MAX : member->size, 4);
    put(&record, zip64 ? UINT32_MAX : member->size, 4);
    put(&record, name_length, 2);
    put(&record, zip64 ? 4 + 8 * wide_values : 0, 2);
    if (in_directory) {
        put(&record, 0, 6); /* no comment, first disk, binary */
        put(&record, (uint64_t)REGULAR_FILE_MODE << 16, 4);
        put(&record, zip64 ? UINT32_MAX : member->offset, 4);
    }
    memcpy(record.bytes + record.size, member->name, name_length);
    record.size += name_length;
    if (zip64) {
        put(&record, 1, 2);
        put(&record, 8 * wide_values, 2);
        put(&record, member->size, 8);
        put(&record, member->size, 8);
        if (in_directory)
            put(&record, member->offset, 8);
    }
    return append(npz, record.bytes, record.size, error);
}

static bool finish_member(struct npz_writer *npz, struct error *error)
{
    if (!npz->member_count)
        return true;
    const struct member *member = &npz->members[npz->member_count - 1];
    if (npz->values_left)
        return fail_run(error, "%s: %s lacks some of its values", npz->file.path, member->name);
    struct record crc = {0};
    put(&crc, member->crc, 4);
    return flush(npz, error) && write_at(npz->file.descriptor, crc.bytes, crc.size,
                                         member->offset + LOCAL_CRC_OFFSET, npz->file.path, error);
}

static bool append_directory(struct npz_writer *npz, struct error *error)
{
    uint64_t offset = npz->flushed + npz->buffered;
    for (size_t i = 0; i < npz->member_count; i++) {
        if (!append_header(npz, &npz->members[i], true, error))
            return false;
    }
    uint64_t end = npz->flushed + npz->buffered;
    struct record record = {0};
    if (end >= UINT32_MAX || npz->member_count >= UINT16_MAX) {
        put(&record, ZIP64_END, 4);
        put(&record, 44, 8); /* the size of the rest of this record */
        put(&record, MADE_ON_UNIX | VERSION_ZIP64, 2);
        put(&record, VERSION_ZIP64, 2);
        put(&record, 0, 8); /* disk numbers */
        put(&record, npz->member_count, 8);
        put(&record, npz->member_count, 8);
        put(&record, end - offset, 8);
        put(&record, offset, 8);
        put(&record, ZIP64_LOCATOR, 4);
        put(&record, 0, 4);
        put(&record, end, 8);
        put(&record, 1, 4); /* disks */
    }
    put(&record, DIRECTORY_END, 4);
    put(&record, 0, 4); /* disk numbers */
    put(&record, min_u64(npz->member_count, UINT16_MAX), 2);
    put(&record, min_u64(npz->member_count, UINT16_MAX), 2);
    put(&record, min_u64(end - offset, UINT32_MAX), 4);
    put(&record, min_u64(offset, UINT32_MAX), 4);
    put(&record, 0, 2); /* no comment */
    return append(npz, record.bytes, record.size, error);
}

struct npz_writer *npz_create(const char *path, struct error *error)
{
    struct npz_writer *npz = allocate(1, sizeof *npz, error);
    if (npz && new_file_begin(&npz->file, path, error))
        return npz;
    free(npz);
    return NULL;
}

static struct member *add_member(struct npz_writer *npz, const char *name, struct error *error)
{
    struct member *grown = reallocate(npz->members, npz->member_count + 1, sizeof *grown, error);
    if (!grown)
        return NULL;
    npz->members = grown;
    struct member *member = &grown[npz->member_count];
    *member = (struct member){.name = text_format(error, "%s.npy", name), .offset = npz->flushed};
    npz->member_count += member->name != NULL;
    return member->name ? member : NULL;
}

bool npz_begin_array(struct npz_writer *npz, const char *name, enum value_type type,
                     size_t dimensions, const uint64_t *shape, struct error *error)
{
    if (dimensions > NPY_MAX_DIMENSIONS || strlen(name) + strlen(".npy") > MAX_NAME_BYTES)
        return fail_run(error, "%s: %s has too long a name or too many dimensions", npz->file.path,
                        name);
    struct member *member = finish_member(npz, error) ? add_member(npz, name, error) : NULL;
    if (!member)
        return false;
    struct npy_header header = {
        .type = type, .big_endian = HOST_IS_BIG_ENDIAN, .dimensions = dimensions};
    npz->value_size = value_size(type);
    npz->values_left = 1;
    for (size_t i = 0; i < dimensions; i++) {
        header.shape[i] = shape[i];
        npz->values_left *= shape[i];
    }
    uint8_t bytes[NPY_MAX_HEADER_BYTES];
    size_t size = npy_header_format(&header, bytes);
    member->size = size + npz->values_left * npz->value_size;
    return append_header(npz, member, false, error) && append_to_member(npz, bytes, size, error);
}

bool npz_write(struct npz_writer *npz, const void *values, size_t count, struct error *error)
{
    if (!npz->member_count || count > npz->values_left)
        return fail_run(error, "%s: more values than the array holds", npz->file.path);
    npz->values_left -= count;
    return append_to_member(npz, values, count * npz->value_size, error);
}

bool npz_publish(struct npz_writer *npz, struct error *error)
{
    bool ok = finish_member(npz, error) && append_directory(npz, error) && flush(npz, error) &&
              new_file_publish(&npz->file, error);
    npz_discard(npz);
    return ok;
}

void npz_discard(struct npz_writer *npz)
{
    if (!npz)
        return;
    new_file_discard(&npz->file);
    for (size_t i = 0; i < npz->member_count; i++)
        free(npz->members[i].name);
    free(npz->members);
    free(npz);
}
