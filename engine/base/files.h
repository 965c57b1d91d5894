/* Whole reads and writes, and outputs that appear complete or not at all. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/error.h"

/* `path` is for the message. Running into the end of the file is an ERROR_INPUT. */
bool read_at(int descriptor, void *data, size_t size, uint64_t offset, const char *path,
             struct error *error);
bool write_at(int descriptor, const void *data, size_t size, uint64_t offset, const char *path,
              struct error *error);
bool sync_file(int descriptor, const char *path, struct error *error);
/* Starts writing the file to the disk, so that the next sync has little to wait for. */
bool start_writeback(int descriptor, const char *path, struct error *error);

/* Describes errno, with the remedy if the disk is full. */
void error_set_unwritable(struct error *error, const char *path);
#define fail_to_write(path, error) (error_set_unwritable(error, path), false)

/* Opens a regular file to read, or says why it cannot be input. Returns -1 on failure. */
int open_input_file(const char *path, uint64_t *size, struct error *error);
/* The same for one of tracemill's own, which may be outside a server's fence. */
int open_own_file(const char *path, uint64_t *size, struct error *error);

bool path_exists(const char *path);
bool is_same_file(const char *a, const char *b);
/* These return memory to free(). An absolute `path` is kept as it is by path_join. */
char *path_folder(const char *path, struct error *error);
char *path_join(const char *folder, const char *path, struct error *error);
const char *path_last_part(const char *path);
/* For a path that was written on Windows. */
void path_use_slashes(char *path);

/* `folder`, or the nearest path above it that exists, which is where making it would start. */
char *path_nearest_existing(const char *folder, struct error *error);
/* Whether files can be written in `folder`, once it is made. The message blames any `setting`. */
bool check_folder_writable(const char *folder, const char *setting, struct error *error);

/* Like `mkdir -p`. */
bool make_folders(const char *path, struct error *error);
/* Makes a creation, rename or removal of `path` survive a power cut. */
bool sync_folder_of(const char *path, struct error *error);
/* Renames, and fails where `to` exists. */
bool rename_without_replacing(const char *from, const char *to, struct error *error);

/* A file that has no name, in `folder`, for data too large to hold. Returns -1 on failure. */
int open_scratch_file(const char *folder, struct error *error);

/* An output under construction, hidden beside its final name. Zero-initialise to begin. */
struct new_file {
    int descriptor;
    char *path;
    char *hidden_path;
};

bool new_file_begin(struct new_file *file, const char *path, struct error *error);
/* The same with no name at all where the file system allows, so that a kill leaves nothing. */
bool new_file_begin_unnamed(struct new_file *file, const char *path, struct error *error);
/* Syncs the file and gives it its name, never replacing another file. Always releases it. */
bool new_file_publish(struct new_file *file, struct error *error);
/* The same, in place of any file that has the name. */
bool new_file_replace(struct new_file *file, struct error *error);
/* Removes an unpublished file. Does nothing after publishing. */
void new_file_discard(struct new_file *file);
/* All three steps, for a file that is in memory: a new one, or one in place of any. */
bool write_new_file(const char *path, const void *data, size_t size, struct error *error);
bool replace_file(const char *path, const void *data, size_t size, struct error *error);
/* For a JSON document that others may be reading. Only with `durable` is it synced. */
bool replace_json_file(const char *path, const json_t *document, bool durable, struct error *error);
