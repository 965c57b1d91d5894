/* The HDF5 objects that make a store. docs/store.md lists them. */
#pragma once

#include "traces/hdf5/library.h"
#include "traces/store/band.h"
#include "traces/trace_set.h"

#define STORE_FORMAT 1
#define PROVENANCE_ROOM 512
#define TRACES_DATASET "/traces"
#define FIELDS_GROUP "/metadata"
#define OWN_GROUP "/tracemill"
#define NEGATIVE_ZEROS_DATASET OWN_GROUP "/negative_zeros"
/* Followed by the name of a dataset: one row per band, and one column per chunk. */
#define CHECKSUMS_GROUP OWN_GROUP "/checksums"

/* For a store that another program has changed. */
#define PLAIN_HDF5_REMEDY "delete its group " OWN_GROUP " to read it as plain HDF5"

struct commit {
    uint64_t traces;        /* in the HDF5 file */
    uint64_t open;          /* 1 from when a writer starts until it has finished */
    uint64_t stamp_address; /* only read */
};

bool schema_create(hid_t file, const char *path, const struct store_layout *layout,
                   struct error *error);
bool schema_create_negative_zeros(hid_t file, uint64_t columns, struct chunk_shape chunk);

/* True also for a store of another format. */
bool schema_is_store(hid_t file);
bool schema_check_format(hid_t file, const char *path, struct error *error);

/* The scale, the offset and the float type. */
bool schema_read_scale(hid_t file, struct trace_set *set, struct error *error);
bool schema_write_scale(hid_t file, const struct store_layout *layout);
bool schema_read_commit(hid_t file, const char *path, struct commit *commit, struct error *error);
bool schema_write_commit(hid_t file, const char *path, struct commit commit, struct error *error);
/* An object with at least the list "captures". */
json_t *schema_read_provenance(hid_t file, const char *path, struct error *error);
bool schema_write_provenance(hid_t file, const char *path, const json_t *provenance,
                             struct error *error);
/* In place, as a live writer must: it may have grown by less than PROVENANCE_ROOM since. */
bool schema_update_provenance(hid_t file, const char *path, const json_t *provenance,
                              struct error *error);

/* Of a chunked dataset with one or two dimensions. */
struct dataset_form {
    hsize_t shape[2], chunk[2]; /* one dimension counts as one column */
    enum compression compression;
    bool can_append; /* it can grow, and has no other filters */
};

bool schema_read_form(hid_t file, const char *path, const char *dataset, struct dataset_form *form,
                      struct error *error);

bool schema_has_checksums(hid_t file, const char *dataset);
/* Those of the first `bands`, in memory to free(). */
uint32_t *schema_read_checksums(hid_t file, const char *path, const char *dataset,
                                const struct dataset_form *form, uint64_t bands,
                                struct error *error);
/* Negative on failure. Close it with H5Oclose. */
hid_t schema_open_checksums(hid_t file, const char *dataset);
/* Makes `band` the last one. */
bool schema_write_checksums(hid_t checksums, uint64_t band, uint64_t count, const uint32_t *values);
