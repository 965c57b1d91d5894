#include "state/state_file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "kernels.h"

#define STATE_FORMAT 1
#define STATE_MAGIC 0x4554415453204d54 /* "TM STATE", in little-endian order */
#define LARGEST_INDEX (64 * MIB)

struct footer {
    uint64_t index_at, magic;
    uint32_t format, crc; /* of all that comes before the checksum */
};

bool state_begin(struct state_writer *writer, const char *path, struct error *error)
{
    *writer = (struct state_writer){0};
    return new_file_begin_unnamed(&writer->file, path, error);
}

bool state_put(struct state_writer *writer, const void *data, size_t size, struct error *error)
{
    const uint64_t offset = writer->size;
    writer->crc = kernels_best()->crc32c(writer->crc, data, size);
    writer->size += size;
    return write_at(writer->file.descriptor, data, size, offset, writer->file.path, error) &&
           (offset / (8 * MIB) == writer->size / (8 * MIB) ||
            start_writeback(writer->file.descriptor, writer->file.path, error));
}

bool state_publish(struct state_writer *writer, json_t *index, struct error *error)
{
    char *text = index ? json_dumps(index, JSON_COMPACT) : NULL;
    struct footer footer = {.index_at = writer->size, .magic = STATE_MAGIC, .format = STATE_FORMAT};
    bool ok = index && (text || fail_run(error, "out of memory")) &&
              state_put(writer, text, strlen(text), error) &&
              state_put(writer, &footer, offsetof(struct footer, crc), error);
    footer.crc = writer->crc;
    ok = ok && state_put(writer, &footer.crc, sizeof footer.crc, error) &&
         new_file_replace(&writer->file, error);
    new_file_discard(&writer->file);
    json_decref(index);
    free(text);
    return ok;
}

static bool fail_damaged(const struct state_reader *reader, struct error *error)
{
    return fail_input(error, "%s is damaged", reader->path);
}

static bool check_sum(struct state_reader *reader, uint32_t expected, struct error *error)
{
    const struct range covered = {0, reader->size - sizeof expected};
    void *piece = allocate(MIB, 1, error);
    uint32_t crc = 0;
    bool ok = piece != NULL;
    for (size_t i = 0; ok && i < range_piece_count(covered, MIB); i++) {
        const size_t size = range_length(range_piece(covered, MIB, i));
        ok = read_at(reader->descriptor, piece, size, i * MIB, reader->path, error);
        crc = kernels_best()->crc32c(crc, piece, size);
    }
    free(piece);
    return ok && (crc == expected || fail_damaged(reader, error));
}

static bool read_index(struct state_reader *reader, struct range place, struct error *error)
{
    if (range_is_empty(place) || range_length(place) > LARGEST_INDEX)
        return fail_damaged(reader, error);
    char *text = allocate(range_length(place), 1, error);
    bool ok = text && read_at(reader->descriptor, text, range_length(place), place.begin,
                              reader->path, error);
    if (ok)
        reader->index = json_loadb(text, range_length(place), 0, NULL);
    free(text);
    return ok && (reader->index || fail_damaged(reader, error));
}

bool state_open(struct state_reader *reader, const char *path, bool verify, struct error *error)
{
    *reader = (struct state_reader){.path = path};
    reader->descriptor = open_input_file(path, &reader->size, error);
    struct footer footer;
    if (reader->descriptor < 0)
        return false;
    if (reader->size < sizeof footer)
        return fail_damaged(reader, error);
    const uint64_t footer_at = reader->size - sizeof footer;
    if (!read_at(reader->descriptor, &footer, sizeof footer, footer_at, path, error))
        return false;
    if (footer.magic != STATE_MAGIC)
        return fail_damaged(reader, error);
    if (verify && !check_sum(reader, footer.crc, error))
        return false;
    if (footer.format != STATE_FORMAT)
        return fail_input(error, "%s has format %u, which takes a newer tracemill", path,
                          footer.format);
    return read_index(reader, (struct range){footer.index_at, footer_at}, error);
}

bool state_get(struct state_reader *reader, void *data, size_t size, struct error *error)
{
    reader->offset += size;
    return read_at(reader->descriptor, data, size, reader->offset - size, reader->path, error);
}

void state_close(struct state_reader *reader)
{
    if (reader->path && reader->descriptor >= 0)
        close(reader->descriptor);
    json_decref(reader->index);
    *reader = (struct state_reader){0};
}
