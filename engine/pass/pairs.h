/* The centred products of pairs of samples, as an input of its own for a first-order attack.
 *
 * A block of columns stands for two windows. It runs through window b in strips, and within each
 * strip through window a, so that a strip's products with one sample are one tile. */
#pragma once

#include "pass/trace_filter.h"

struct pair_set;

/* `budget` bounds what it holds of the traces. */
struct pair_set *pair_set_create(const struct trace_filter *filter, uint64_t budget,
                                 struct error *error);
void pair_set_close(struct pair_set *pairs);
const struct input *pair_set_input(const struct pair_set *pairs);

/* Gives the columns for two windows of the source's columns. Equal windows share theirs. */
bool pair_set_add(struct pair_set *pairs, struct range a, struct range b, struct range *columns,
                  struct error *error);
/* False for a column that only fills its strip, or repeats another. The pair is of the source's
 * columns, and with equal windows the lower comes first. */
bool pair_set_locate(const struct pair_set *pairs, uint64_t column, uint64_t pair[2]);
uint64_t pair_set_count(const struct pair_set *pairs);
/* How many samples are in some window. */
uint64_t pair_set_samples(const struct pair_set *pairs);

/* Before any product is read: finds the means, over the traces that also meet `where`. */
bool pair_set_centre(struct pair_set *pairs, const struct where *where, struct monitor *monitor,
                     struct error *error);
/* Frees what only reading in a pass needs. */
void pair_set_rest(struct pair_set *pairs);
