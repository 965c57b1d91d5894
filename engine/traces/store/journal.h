/* The file beside an unfinished store. It holds the changes of the last commit, and then the rows
 * that do not fill a band yet. It is only ever appended to, or replaced as a whole. */
#pragma once

#include "base/memory.h"
#include "traces/store/staged_file.h"

#define JOURNAL_SUFFIX ".journal"

/* Random, and new with every commit that changes the HDF5 file. The store has it at a fixed
 * address, which ties a journal to one state of one store even when HDF5 cannot open that. */
struct stamp {
    uint8_t bytes[16];
};

struct stamp stamp_create(void);

struct journal_header {
    uint64_t magic;
    struct stamp before, after; /* the patches */
    uint64_t stamp_address, file_size;
    uint64_t file_rows; /* what the HDF5 file holds after the patches */
    uint64_t first_row; /* of those that follow, which take precedence over the file's */
    uint64_t row_bytes; /* a trace, then its fields in the order of their names */
};

enum journal_state {
    JOURNAL_ABSENT,
    JOURNAL_FOREIGN, /* of another store or another time, or unreadable from the start */
    JOURNAL_DAMAGED, /* `rows` are those before the damage */
    JOURNAL_SOUND,
};

/* Zero-initialise to begin. */
struct journal {
    char *path;
    enum journal_state state;
    struct journal_header header;
    bool pending; /* the store may lack some of the patches */
    struct buffer row_data;
    uint64_t rows;
};

bool journal_exists_for(const struct staged_file *store);
/* Reads the journal of this store, and gives the store the patches if they are pending. */
bool journal_load(struct journal *journal, struct staged_file *store, struct error *error);
void journal_free(struct journal *journal);

static inline bool journal_belongs(const struct journal *journal)
{
    return journal->state == JOURNAL_SOUND || journal->state == JOURNAL_DAMAGED;
}

/* Whether a writer was killed while it prepared the next journal. */
bool journal_has_draft(const struct journal *journal);
/* Copies a journal that is about to be replaced, though not all of it could be used. */
bool journal_keep_copy(const struct journal *journal, struct error *error);

struct journal_writer {
    char *path, *draft_path;
    int descriptor;
    uint64_t size;
    bool is_draft;
};

bool journal_writer_init(struct journal_writer *writer, const char *store_path,
                         struct error *error);
void journal_writer_free(struct journal_writer *writer);

/* Starts a draft with the patches of the store. At the next sync it replaces the journal. */
bool journal_begin(struct journal_writer *writer, struct journal_header header,
                   const struct staged_file *store, struct error *error);
bool journal_append(struct journal_writer *writer, const void *rows, size_t size,
                    struct error *error);
bool journal_sync(struct journal_writer *writer, struct error *error);
bool journal_remove(struct journal_writer *writer, struct error *error);
