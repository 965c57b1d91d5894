/* The header of Riscure's .trs: tagged values, of which two are lists of named parameters. */
#pragma once

#include <jansson.h>

#include "traces/formats/records/records.h"
#include "traces/formats/trs_tags.h"

struct trs_header {
    struct records records;
    struct record_member samples, title, data;
    struct record_member *parameters; /* in the data bytes, with names of their own */
    size_t parameter_count;
    uint64_t key_offset, key_bytes; /* of a key for the whole set */
    double scale;
    json_t *provenance;
};

/* There is no magic number, so this looks for the items that every header has. */
bool trs_recognise(int descriptor, uint64_t size);

/* Also checks the file's size. The header is to be freed even on failure. */
bool trs_header_read(struct trs_header *header, const char *path, struct error *error);
void trs_header_free(struct trs_header *header);
