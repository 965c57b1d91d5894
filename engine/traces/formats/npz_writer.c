#include "traces/formats/npz_writer.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/text.h"
#include "traces/formats/numpy/npy_header.h"
#include "traces/formats/raw.h"

/* The records are those of PKWARE's APPNOTE.TXT, section 4.3. */
#define LOCAL_HEADER 0x04034b50
#define DIRECTORY_ENTRY 0x02014b50
#define ZIP64_END 0x06064b50
#define ZIP64_LOCATOR 0x07064b50
#define DIRECTORY_END 0x06054b50
#define METHOD_DEFLATE 8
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
    uint64_t offset, size, packed_size;
    uint32_t crc;
    bool deflated, is_open;
};

struct npz_writer {
    struct new_file own_file;
    const struct new_file *file;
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
    store_little_endian(record->bytes + record->size, value, size);
    record->size += size;
}

static bool flush(struct npz_writer *npz, struct error *error)
{
    if (!write_at(npz->file->descriptor, npz->buffer, npz->buffered, npz->flushed, npz->file->path,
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
static struct record format_header(const struct member *member, bool in_directory)
{
    /* The header's length is fixed before the packed size is known, and deflate can add a little.
     */
    uint64_t largest = member->size + (member->deflated ? member->size / 8 + MIB : 0);
    bool zip64 = max_u64(largest, member->offset) >= UINT32_MAX;
    size_t wide_values = in_directory ? 3 : 2;
    size_t name_length = strlen(member->name);
    struct record record = {0};
    put(&record, in_directory ? DIRECTORY_ENTRY : LOCAL_HEADER, 4);
    if (in_directory)
        put(&record, MADE_ON_UNIX | VERSION_ZIP64, 2);
    put(&record, zip64 ? VERSION_ZIP64 : VERSION_PLAIN, 2);
    put(&record, NAME_IS_UTF8, 2);
    put(&record, member->deflated ? METHOD_DEFLATE : 0, 2);
    put(&record, 0, 2); /* midnight */
    put(&record, FIRST_OF_JANUARY_1980, 2);
    put(&record, member->crc, 4);
    put(&record, zip64 ? UINT32_MAX : member->packed_size, 4);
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
        put(&record, member->packed_size, 8);
        if (in_directory)
            put(&record, member->offset, 8);
    }
    return record;
}

bool npz_end_member(struct npz_writer *npz, uint32_t crc, uint64_t end, struct error *error)
{
    struct member *member = &npz->members[npz->member_count - 1];
    member->is_open = false;
    member->crc = crc;
    member->packed_size = end - member->offset - format_header(member, false).size;
    npz->flushed = end;
    struct record header = format_header(member, false);
    return write_at(npz->file->descriptor, header.bytes, header.size, member->offset,
                    npz->file->path, error);
}

static bool finish_array(struct npz_writer *npz, struct error *error)
{
    const struct member *member = npz->member_count ? &npz->members[npz->member_count - 1] : NULL;
    if (!member || !member->is_open)
        return true;
    if (npz->values_left)
        return fail_run(error, "%s: %s lacks some of its values", npz->file->path, member->name);
    return flush(npz, error) && npz_end_member(npz, member->crc, npz->flushed, error);
}

static bool append_directory(struct npz_writer *npz, struct error *error)
{
    uint64_t offset = npz->flushed + npz->buffered;
    for (size_t i = 0; i < npz->member_count; i++) {
        struct record entry = format_header(&npz->members[i], true);
        if (!append(npz, entry.bytes, entry.size, error))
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

struct npz_writer *npz_create_in(const struct new_file *file, struct error *error)
{
    struct npz_writer *npz = allocate(1, sizeof *npz, error);
    if (npz)
        npz->file = file ? file : &npz->own_file;
    return npz;
}

struct npz_writer *npz_create(const char *path, struct error *error)
{
    struct npz_writer *npz = npz_create_in(NULL, error);
    if (npz && new_file_begin(&npz->own_file, path, error))
        return npz;
    free(npz);
    return NULL;
}

bool npz_begin_member(struct npz_writer *npz, const char *name, uint64_t size, bool deflated,
                      uint64_t *offset, struct error *error)
{
    if (strlen(name) + strlen(".npy") > MAX_NAME_BYTES)
        return fail_run(error, "%s: %s is too long a name", npz->file->path, name);
    struct member *grown = reallocate(npz->members, npz->member_count + 1, sizeof *grown, error);
    if (!grown)
        return false;
    npz->members = grown;
    struct member *member = &grown[npz->member_count];
    *member = (struct member){.name = text_format(error, "%s.npy", name),
                              .offset = npz->flushed,
                              .size = size,
                              .deflated = deflated,
                              .is_open = true};
    if (!member->name)
        return false;
    npz->member_count++;
    *offset = member->offset + format_header(member, false).size;
    return true;
}

bool npz_begin_array(struct npz_writer *npz, const char *name, enum value_type type,
                     size_t dimensions, const uint64_t *shape, struct error *error)
{
    if (dimensions > NPY_MAX_DIMENSIONS)
        return fail_run(error, "%s: %s has too many dimensions", npz->file->path, name);
    if (!finish_array(npz, error))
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
    return npz_begin_member(npz, name, size + npz->values_left * npz->value_size, false,
                            &npz->flushed, error) &&
           append_to_member(npz, bytes, size, error);
}

bool npz_write(struct npz_writer *npz, const void *values, size_t count, struct error *error)
{
    if (!npz->member_count || count > npz->values_left)
        return fail_run(error, "%s: more values than the array holds", npz->file->path);
    npz->values_left -= count;
    return append_to_member(npz, values, count * npz->value_size, error);
}

bool npz_finish(struct npz_writer *npz, struct error *error)
{
    return finish_array(npz, error) && append_directory(npz, error) && flush(npz, error);
}

bool npz_publish(struct npz_writer *npz, struct error *error)
{
    bool ok = npz_finish(npz, error) && new_file_publish(&npz->own_file, error);
    npz_discard(npz);
    return ok;
}

void npz_discard(struct npz_writer *npz)
{
    if (!npz)
        return;
    new_file_discard(&npz->own_file);
    for (size_t i = 0; i < npz->member_count; i++)
        free(npz->members[i].name);
    free(npz->members);
    free(npz);
}
