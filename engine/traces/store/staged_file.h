/* A file for HDF5 to work on, whose changes are held back until we apply them.
 *
 * The library updates its indexes in place, so a write that a kill cuts short would lose chunks
 * that were committed long ago. Held back as patches, the changes go to the journal first. It also
 * means that the library can be closed after a failure without touching the file. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "traces/hdf5/library.h"

/* One after another: a 64-bit address, a 64-bit size, and that many bytes. */
struct patches {
    uint8_t *bytes;
    size_t size;
};

struct staged_file {
    char *path; /* for messages */
    int descriptor;
    uint64_t end;           /* of the space that the library has allocated */
    struct patches patches; /* reads see these on top of the file */
    bool direct;            /* while set, raw data goes straight to the file */
    struct error failure;   /* of a write, which the library takes for done */
    atomic_uint references;
};

/* Takes over the descriptor, also on failure. */
struct staged_file *staged_create(int descriptor, const char *path, struct error *error);
struct staged_file *staged_create_for_reading(const char *path, struct error *error);
/* Takes the writers' lock, or fails if someone has it. */
struct staged_file *staged_create_for_writing(const char *path, struct error *error);
bool staged_has_writer(const struct staged_file *file);
/* The descriptor closes once the library has let go too. */
void staged_release(struct staged_file *file);

/* H5Fopen, or with H5F_ACC_TRUNC H5Fcreate. Negative on failure. */
hid_t staged_open(struct staged_file *file, unsigned flags, struct error *error);

/* Whether the patches are well formed, and lie inside a file of this size. */
bool patches_fit(const struct patches *patches, uint64_t file_size);

uint64_t staged_size_on_disk(const struct staged_file *file);
/* Fails if one of the library's writes has. */
bool staged_check(const struct staged_file *file, struct error *error);

/* Grows the file to hold the patches, and syncs what was written directly. */
bool staged_prepare(struct staged_file *file, struct error *error);
/* Writes the patches, syncs and forgets them. */
bool staged_apply(struct staged_file *file, struct error *error);
