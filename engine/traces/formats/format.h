/* The file formats that can be read. A new one is a file here and a row in format.c. */
#pragma once

#include "traces/input.h"

#define GIT_LFS_MAGIC "version https://git-lfs"
#define GIT_LFS_DESCRIPTION "this is a Git LFS pointer, whose data `git lfs pull` fetches"

/* A file or a folder, or something inside it. */
struct location {
    const char *path;
    const char *member;                /* NULL: the one that is usual, or the only one */
    const char *setting;               /* the job key that names the member */
    const struct input_config *config; /* the input's keys; NULL for a field's own file */
    enum direction direction;
    bool allow_external; /* it may lead to files outside its own folder */
    bool is_part;        /* one of several that are joined */
};

/* What a format is shown to recognise a file by. */
struct file_start {
    struct location location;
    bool is_folder; /* then the descriptor is the folder's, and the size is 0 */
    int descriptor;
    uint64_t size;
    uint8_t bytes[128]; /* zeros past the end of the file */
};

struct format {
    bool (*recognise)(const struct file_start *file);
    /* The traces, with the fields that the file keeps beside them. */
    struct trace_set *(*open_set)(const struct location *location, enum direction direction,
                                  struct warnings *warnings, struct error *error);
    /* One array, to serve as a field. */
    struct array *(*open_array)(const struct location *location, struct error *error);
};

extern const struct format store_format, hdf5_format, npy_format, npz_format, cwp_format,
    zarr_format;

extern const struct format binary_format, mat_format, trs_format, text_table_format;

/* A file that begins as text, and is no table. */
#define MATLAB_BANNER "MATLAB "

/* Goes by the file's content, never its name. */
const struct format *format_of(const struct location *location, struct error *error);

/* Cuts "FILE:MEMBER" in two in place, after the longest start that names a file, and returns the
 * member. Returns NULL and leaves the text if all of it names a file, or nothing does. */
char *cut_off_member(char *path);
bool names_a_file(const char *path);
