/* The values of one .npy, be it a file or a member of an archive. */
#pragma once

#include "traces/array.h"
#include "traces/bytes/source.h"
#include "traces/formats/numpy/npy_header.h"

bool npy_describe(struct npy_description *description, struct source *source, struct error *error);
/* The shape of one member, in the manner of an array. Returns the number of dimensions. */
size_t npy_member_shape(const struct npy_description *description, const struct npy_member *member,
                        uint64_t shape[NPY_MAX_DIMENSIONS]);

/* `member` is one of the description's, and `name` is for messages. Takes over the source, also on
 * failure. */
struct array *npy_array_open(struct source *source, const struct npy_description *description,
                             const struct npy_member *member, const char *name,
                             struct error *error);
/* A plain array, under the source's name. Takes over the source, and passes a NULL on. */
struct array *npy_plain_array_open(struct source *source, struct error *error);

/* The one string of a 0-d array, in UTF-8, to free(). */
char *npy_read_string(struct source *source, const struct npy_description *description,
                      struct error *error);
