#include "traces/store/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "kernels.h"

#define DRAFT_NAME "%s.draft"
#define JOURNAL_MAGIC 0x314c4e524a4d5489U /* "\x89TMJRNL1" on a little-endian host */

/* The file is a series of records: the header, the patches, then any number with whole rows. */
struct record_head {
    uint64_t size;
    uint32_t payload_checksum;
    uint32_t own_checksum; /* starts from the record's offset, so that one out of place fails */
};

static uint32_t head_checksum(const struct record_head *head, uint64_t offset)
{
    return kernels_best()->crc32c((uint32_t)offset, head,
                                  offsetof(struct record_head, own_checksum));
}

struct stamp stamp_create(void)
{
    /* Should the system have no randomness, the time and the process tell stamps apart. */
    double fallback[] = {clock_seconds(), (double)time(NULL) + getpid() * 0x1p-22};
    struct stamp stamp;
    if (getrandom(&stamp, sizeof stamp, GRND_NONBLOCK) != sizeof stamp)
        memcpy(&stamp, fallback, sizeof stamp);
    return stamp;
}

/* Beside the file itself, where `store_path` is a symbolic link. */
static char *journal_path(const char *store_path, struct error *error)
{
    char *real = realpath(store_path, NULL);
    if (!real) {
        error_set_errno(error, ERROR_INPUT, "%s: cannot follow the path", store_path);
        return NULL;
    }
    char *path = text_format(error, "%s" JOURNAL_SUFFIX, real);
    free(real);
    return path;
}

struct cursor {
    const char *path;
    int descriptor;
    uint64_t offset, size;
    bool ended, damaged;
    struct record_head head;
};

static void stop_at_damage(struct cursor *cursor)
{
    cursor->ended = cursor->damaged = true;
}

/* A record that runs past the end was being written, and is no damage. */
static bool read_head(struct cursor *cursor, struct error *error)
{
    struct record_head *head = &cursor->head;
    uint64_t left = cursor->size - cursor->offset;
    cursor->ended |= left < sizeof *head;
    if (cursor->ended)
        return true;
    if (!read_at(cursor->descriptor, head, sizeof *head, cursor->offset, cursor->path, error))
        return false;
    cursor->damaged = head->own_checksum != head_checksum(head, cursor->offset);
    cursor->ended = cursor->damaged || head->size > left - sizeof *head;
    cursor->offset += sizeof *head;
    return true;
}

static bool read_payload(struct cursor *cursor, void *data, struct error *error)
{
    size_t size = cursor->head.size;
    if (!read_at(cursor->descriptor, data, size, cursor->offset, cursor->path, error))
        return false;
    if (kernels_best()->crc32c(0, data, size) != cursor->head.payload_checksum)
        stop_at_damage(cursor);
    cursor->offset += size;
    return true;
}

/* A stamp that was being overwritten has bytes of both. */
static bool match_stamp(struct journal *journal, const struct staged_file *store)
{
    const struct journal_header *header = &journal->header;
    struct stamp stamp;
    struct error ignored;
    if (!read_at(store->descriptor, &stamp, sizeof stamp, header->stamp_address, "", &ignored))
        return false;
    for (size_t i = 0; i < sizeof stamp.bytes; i++) {
        if (stamp.bytes[i] != header->before.bytes[i] && stamp.bytes[i] != header->after.bytes[i])
            return false;
    }
    journal->pending = memcmp(&stamp, &header->after, sizeof stamp) != 0;
    /* A store of another size is an older copy, or was changed by another program. */
    return !journal->pending || staged_size_on_disk(store) == header->file_size;
}

static bool load_header(struct journal *journal, struct cursor *cursor,
                        const struct staged_file *store, struct error *error)
{
    struct journal_header *header = &journal->header;
    if (!read_head(cursor, error))
        return false;
    cursor->ended |= cursor->head.size != sizeof *header;
    if (!cursor->ended && !read_payload(cursor, header, error))
        return false;
    cursor->ended = cursor->ended || header->magic != JOURNAL_MAGIC || header->row_bytes == 0 ||
                    !match_stamp(journal, store);
    return true;
}

static bool load_patches(const struct journal *journal, struct cursor *cursor,
                         struct staged_file *store, struct error *error)
{
    if (!read_head(cursor, error))
        return false;
    if (cursor->ended || !journal->pending) {
        cursor->offset += cursor->head.size;
        return true;
    }
    store->patches.bytes = allocate(cursor->head.size, 1, error);
    if (!store->patches.bytes || !read_payload(cursor, store->patches.bytes, error))
        return false;
    store->patches.size = cursor->head.size;
    if (cursor->damaged || !patches_fit(&store->patches, journal->header.file_size)) {
        store->patches.size = 0;
        stop_at_damage(cursor);
    }
    return true;
}

static bool load_rows(struct journal *journal, struct cursor *cursor, struct error *error)
{
    uint64_t row_bytes = journal->header.row_bytes;
    if (!buffer_reserve(&journal->row_data, cursor->size - cursor->offset, error))
        return false;
    while (!cursor->ended) {
        char *next = (char *)journal->row_data.data + journal->rows * row_bytes;
        if (!read_head(cursor, error) || (!cursor->ended && !read_payload(cursor, next, error)))
            return false;
        if (!cursor->ended)
            journal->rows += cursor->head.size / row_bytes;
    }
    journal->state = cursor->damaged ? JOURNAL_DAMAGED : JOURNAL_SOUND;
    return true;
}

/* The cursor ends at once unless the journal is this store's. */
static bool open_journal(struct journal *journal, struct cursor *cursor,
                         const struct staged_file *store, struct error *error)
{
    *journal = (struct journal){.path = journal_path(store->path, error)};
    *cursor = (struct cursor){.path = journal->path, .descriptor = -1, .ended = true};
    if (!journal->path || !path_exists(journal->path))
        return journal->path != NULL;
    cursor->descriptor = open_input_file(journal->path, &cursor->size, error);
    cursor->ended = false;
    journal->state = JOURNAL_FOREIGN;
    return cursor->descriptor >= 0 && load_header(journal, cursor, store, error);
}

static void close_cursor(const struct cursor *cursor)
{
    if (cursor->descriptor >= 0)
        close(cursor->descriptor);
}

bool journal_exists_for(const struct staged_file *store)
{
    struct error ignored;
    struct journal journal;
    struct cursor cursor;
    bool exists = open_journal(&journal, &cursor, store, &ignored) && !cursor.ended;
    close_cursor(&cursor);
    journal_free(&journal);
    return exists;
}

bool journal_load(struct journal *journal, struct staged_file *store, struct error *error)
{
    struct cursor cursor;
    bool ok = open_journal(journal, &cursor, store, error) &&
              load_patches(journal, &cursor, store, error) &&
              (cursor.ended || load_rows(journal, &cursor, error));
    journal->pending &= journal_belongs(journal);
    close_cursor(&cursor);
    return ok;
}

void journal_free(struct journal *journal)
{
    free(journal->path);
    buffer_free(&journal->row_data);
    *journal = (struct journal){0};
}

bool journal_has_draft(const struct journal *journal)
{
    struct error ignored;
    char *path = text_format(&ignored, DRAFT_NAME, journal->path);
    bool exists = path && path_exists(path);
    free(path);
    return exists;
}

bool journal_keep_copy(const struct journal *journal, struct error *error)
{
    uint64_t size = 0;
    int descriptor = open_input_file(journal->path, &size, error);
    if (descriptor < 0)
        return false;
    void *content = allocate(size, 1, error);
    char *copy = NULL;
    /* Named by its content, so that a repeated repair makes one copy. */
    if (content && read_at(descriptor, content, size, 0, journal->path, error))
        copy = text_format(error, "%s.kept-%08x", journal->path,
                           kernels_best()->crc32c(0, content, size));
    bool ok = copy && (path_exists(copy) || write_new_file(copy, content, size, error));
    free(copy);
    free(content);
    close(descriptor);
    return ok;
}

bool journal_writer_init(struct journal_writer *writer, const char *store_path, struct error *error)
{
    *writer = (struct journal_writer){.descriptor = -1, .path = journal_path(store_path, error)};
    writer->draft_path = writer->path ? text_format(error, DRAFT_NAME, writer->path) : NULL;
    return writer->draft_path != NULL;
}

void journal_writer_free(struct journal_writer *writer)
{
    if (writer->path && writer->descriptor >= 0)
        close(writer->descriptor);
    if (writer->is_draft)
        unlink(writer->draft_path);
    free(writer->path);
    free(writer->draft_path);
    *writer = (struct journal_writer){0};
}

bool journal_append(struct journal_writer *writer, const void *rows, size_t size,
                    struct error *error)
{
    struct record_head head = {size, kernels_best()->crc32c(0, rows, size), 0};
    uint64_t offset = writer->size;
    head.own_checksum = head_checksum(&head, offset);
    writer->size += sizeof head + size;
    return write_at(writer->descriptor, &head, sizeof head, offset, writer->path, error) &&
           write_at(writer->descriptor, rows, size, offset + sizeof head, writer->path, error);
}

bool journal_begin(struct journal_writer *writer, struct journal_header header,
                   const struct staged_file *store, struct error *error)
{
    if (writer->descriptor >= 0)
        close(writer->descriptor);
    /* It holds keys, so it is no more open to others than the store is. */
    struct stat status;
    mode_t mode = fstat(store->descriptor, &status) == 0 ? status.st_mode & 0666 : 0600;
    writer->descriptor =
        open(writer->draft_path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, mode);
    if (writer->descriptor < 0)
        return fail_to_write(writer->draft_path, error);
    writer->is_draft = true;
    writer->size = 0;
    header.magic = JOURNAL_MAGIC;
    header.file_size = staged_size_on_disk(store);
    return journal_append(writer, &header, sizeof header, error) &&
           journal_append(writer, store->patches.bytes, store->patches.size, error);
}

bool journal_sync(struct journal_writer *writer, struct error *error)
{
    if (!sync_file(writer->descriptor, writer->path, error))
        return false;
    if (!writer->is_draft)
        return true;
    if (rename(writer->draft_path, writer->path) != 0)
        return fail_to_write(writer->path, error);
    writer->is_draft = false;
    return sync_folder_of(writer->path, error);
}

bool journal_remove(struct journal_writer *writer, struct error *error)
{
    if (unlink(writer->path) != 0)
        return fail_errno(error, ERROR_FAILED, "%s: cannot remove it", writer->path);
    return sync_folder_of(writer->path, error);
}
