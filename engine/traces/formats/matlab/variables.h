/* The variables of a MAT file of level 4 or 5. No values are read, and no library is used: those
 * load a variable whole, or inflate it from its start for every read. */
#pragma once

#include "traces/catalogue.h"
#include "traces/formats/records/matrix.h"

struct variable {
    struct range packed; /* the zlib stream that it is in; empty if it lies in the file itself */
    struct matrix_layout layout;
    const char *other; /* what it holds, if that is not real numbers */
};

/* The two lists run in parallel. */
struct variables {
    struct shared_source *file;
    bool big_endian;
    struct catalogue catalogue;
    struct variable *items;
};

/* Both take the first 128 bytes of a file. */
bool mat4_recognise(const uint8_t *start, bool *big_endian);
bool mat5_recognise(const uint8_t *start, bool *big_endian);
bool mat4_list(struct variables *variables, struct error *error);
bool mat5_list(struct variables *variables, struct error *error);

/* The bytes that a variable's offset counts in. To be released. */
struct shared_source *mat5_unpack(const struct variables *variables, struct range packed,
                                  struct error *error);

/* For the two levels. A row or a column gets one dimension, and a single number none. */
bool variables_add(struct variables *variables, const char *group, const char *name,
                   struct variable variable, struct error *error);

#define fail_damaged_mat(variables, cause, error)                                                  \
    fail_input(error, "%s: %s, so this MAT file is damaged; copy or save it again",                \
               (variables)->file->source->name, cause)
