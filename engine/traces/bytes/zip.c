#include "traces/bytes/zip.h"

#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/range.h"
#include "base/text.h"

#define LOCAL_BYTES 30
#define CENTRAL_BYTES 46
#define END_BYTES 22
#define LOCATOR_BYTES 20
#define END64_BYTES 56
#define MAX_DIRECTORY_BYTES (32 * MIB)

#define FLAG_ENCRYPTED 1
#define METHOD_STORED 0
#define METHOD_DEFLATED 8
#define ZIP64_EXTRA 1
/* Two bits of deflate give at most 258 bytes. */
#define MAX_DEFLATE_RATIO 1032

static uint64_t number_at(const char *bytes, size_t size)
{
    uint64_t value = 0;
    while (size--)
        value = value << 8 | (uint8_t)bytes[size];
    return value;
}

static bool fail_damaged(const struct zip *zip, const char *cause, struct error *error)
{
    return fail_input(error,
                      "%s: %s, so this ZIP archive was cut short or is damaged; copy or save it "
                      "again",
                      zip->file->name, cause);
}

struct directory {
    uint64_t count, size, offset;
};

static bool read_zip64_end(const struct zip *zip, const char *locator, struct directory *directory,
                           struct error *error)
{
    char end[END64_BYTES];
    if (!source_read(zip->file, end, sizeof end, number_at(locator + 8, 8), error) ||
        memcmp(end, "PK\6\6", 4) != 0)
        return fail_damaged(zip, "its ZIP64 end record is missing", error);
    *directory =
        (struct directory){number_at(end + 32, 8), number_at(end + 40, 8), number_at(end + 48, 8)};
    return true;
}

/* The end record is followed only by its comment. */
static bool find_directory(const struct zip *zip, struct directory *directory, struct error *error)
{
    char tail[LOCATOR_BYTES + END_BYTES + UINT16_MAX];
    size_t size = min_u64(sizeof tail, zip->file->size);
    if (!source_read(zip->file, tail, size, zip->file->size - size, error))
        return false;
    for (size_t rest = END_BYTES; rest <= size; rest++) {
        const char *end = tail + size - rest;
        if (memcmp(end, "PK\5\6", 4) != 0 || number_at(end + 20, 2) > rest - END_BYTES)
            continue;
        if (size - rest >= LOCATOR_BYTES && memcmp(end - LOCATOR_BYTES, "PK\6\7", 4) == 0)
            return read_zip64_end(zip, end - LOCATOR_BYTES, directory, error);
        *directory = (struct directory){number_at(end + 10, 2), number_at(end + 12, 4),
                                        number_at(end + 16, 4)};
        return true;
    }
    return fail_damaged(zip, "its directory is missing", error);
}

/* The extra field holds only those numbers that did not fit in 32 bits. */
static bool widen_numbers(struct member_place *place, const char *extra, size_t size)
{
    while (size >= 4 && number_at(extra, 2) != ZIP64_EXTRA) {
        size_t length = min_u64(4 + number_at(extra + 2, 2), size);
        extra += length;
        size -= length;
    }
    size_t end = size >= 4 ? min_u64(4 + number_at(extra + 2, 2), size) : 0;
    uint64_t *numbers[] = {&place->size, &place->packed_size, &place->offset};
    for (size_t i = 0, at = 4; i < COUNT_OF(numbers); i++) {
        if (*numbers[i] != UINT32_MAX)
            continue;
        if (at + 8 > end)
            return false;
        *numbers[i] = number_at(extra + at, 8);
        at += 8;
    }
    return true;
}

/* Returns the record's length, or 0 if it is damaged. The name is moved to the record's start. */
static size_t parse_entry(struct zip_entry *entry, char *record, size_t room)
{
    if (room < CENTRAL_BYTES || memcmp(record, "PK\1\2", 4) != 0)
        return 0;
    size_t name_size = number_at(record + 28, 2);
    size_t extra_size = number_at(record + 30, 2);
    size_t size = CENTRAL_BYTES + name_size + extra_size + number_at(record + 32, 2);
    *entry = (struct zip_entry){.name = record,
                                .flags = (uint16_t)number_at(record + 8, 2),
                                .method = (uint16_t)number_at(record + 10, 2),
                                .place = {.crc = (uint32_t)number_at(record + 16, 4),
                                          .packed_size = number_at(record + 20, 4),
                                          .size = number_at(record + 24, 4),
                                          .offset = number_at(record + 42, 4)}};
    if (size > room ||
        !widen_numbers(&entry->place, record + CENTRAL_BYTES + name_size, extra_size))
        return 0;
    memmove(record, record + CENTRAL_BYTES, name_size);
    record[name_size] = '\0';
    path_use_slashes(record);
    return size;
}

static int compare_entries(const void *a, const void *b)
{
    const char *first = ((const struct zip_entry *)a)->name;
    const char *second = ((const struct zip_entry *)b)->name;
    int order = strcmp(first, second);
    return order ? order : (first < second) - (first > second); /* the later one first */
}

static bool read_directory(struct zip *zip, struct error *error)
{
    struct directory directory;
    if (!find_directory(zip, &directory, error))
        return false;
    if (directory.size > zip->file->size || directory.offset > zip->file->size - directory.size ||
        directory.count > directory.size / CENTRAL_BYTES)
        return fail_damaged(zip, "its directory does not fit in it", error);
    if (directory.size > MAX_DIRECTORY_BYTES)
        return fail_input(error, "%s: its ZIP directory is beyond the limit of %s; unpack it",
                          zip->file->name, format_size(MAX_DIRECTORY_BYTES).text);
    zip->directory = allocate(directory.size, 1, error);
    zip->entries = allocate(directory.count, sizeof *zip->entries, error);
    if (!zip->directory || !zip->entries ||
        !source_read(zip->file, zip->directory, directory.size, directory.offset, error))
        return false;
    size_t at = 0;
    for (size_t size = 1; size && zip->count < directory.count; at += size) {
        size = parse_entry(&zip->entries[zip->count], zip->directory + at, directory.size - at);
        zip->count += size != 0;
    }
    if (zip->count < directory.count || at < directory.size)
        return fail_damaged(zip, "its directory is not as its end record says", error);
    qsort(zip->entries, zip->count, sizeof *zip->entries, compare_entries);
    return true;
}

bool is_zip(const uint8_t *start)
{
    return memcmp(start, "PK\3\4", 4) == 0 || memcmp(start, "PK\5\6", 4) == 0;
}

bool zip_open(struct zip *zip, const char *path, struct error *error)
{
    *zip = (struct zip){.file = source_open_file(path, error)};
    if (zip->file && read_directory(zip, error))
        return true;
    zip_close(zip);
    return false;
}

void zip_close(struct zip *zip)
{
    source_close(zip->file);
    free(zip->entries);
    free(zip->directory);
    *zip = (struct zip){0};
}

size_t zip_seek(const struct zip *zip, const char *name)
{
    size_t low = 0;
    for (size_t high = zip->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(zip->entries[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct zip_entry *zip_find(const struct zip *zip, const char *name)
{
    size_t index = zip_seek(zip, name);
    return index < zip->count && strcmp(zip->entries[index].name, name) == 0 ? &zip->entries[index]
                                                                             : NULL;
}

static const char *describe_packing(const struct zip_entry *entry)
{
    static const struct {
        uint16_t method;
        const char *description;
    } methods[] = {{METHOD_STORED, NULL},        {METHOD_DEFLATED, NULL},
                   {9, "packed with Deflate64"}, {12, "packed with bzip2"},
                   {14, "packed with LZMA"},     {93, "packed with Zstandard"}};
    if (entry->flags & FLAG_ENCRYPTED)
        return "encrypted";
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        if (methods[i].method == entry->method)
            return methods[i].description;
    }
    return "packed by an unknown method";
}

/* Only the lengths in the local header count: a writer that cannot seek leaves its sizes out. */
static bool find_data(const struct zip *zip, const struct zip_entry *entry,
                      struct member_place *place, struct error *error)
{
    const char *packing = describe_packing(entry);
    if (packing)
        return fail_input(error,
                          "%s: its member %s is %s, and only stored and deflated ones are read; "
                          "unpack it, or save it again with plain deflate",
                          zip->file->name, entry->name, packing);
    char local[LOCAL_BYTES];
    *place = entry->place;
    if (!source_read(zip->file, local, sizeof local, place->offset, error) ||
        memcmp(local, "PK\3\4", 4) != 0)
        return fail_damaged(zip, "a member is not where the directory says", error);
    place->offset += LOCAL_BYTES + number_at(local + 26, 2) + number_at(local + 28, 2);
    bool possible = entry->method == METHOD_STORED
                        ? place->size == place->packed_size
                        : place->size / MAX_DEFLATE_RATIO <= place->packed_size;
    return (possible && place->offset <= zip->file->size &&
            place->packed_size <= zip->file->size - place->offset) ||
           fail_damaged(zip, "a member claims an impossible size", error);
}

struct source *zip_open_member(const struct zip *zip, const struct zip_entry *entry,
                               struct error *error)
{
    struct member_place place;
    char *name = find_data(zip, entry, &place, error)
                     ? text_format(error, "%s:%s", zip->file->name, entry->name)
                     : NULL;
    if (!name)
        return NULL;
    struct source *source = (entry->method == METHOD_STORED
                                 ? stored_member_open
                                 : deflated_member_open)(zip->file->descriptor, place, name, error);
    free(name);
    return source;
}
