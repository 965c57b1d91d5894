/* Candidates in order of likelihood, as a series of bands. The candidates of one band are about
 * equally likely, and any stretch of it can be listed by itself, so threads can share it. The order
 * depends on the likelihoods alone. docs/keys.md gives its granularity. */
#pragma once

#include "keys/search.h"

/* Its parts, followed by zeros. */
typedef uint8_t candidate[MAX_KEY_PARTS];

struct key_order;

/* No band may be begun after `limit` candidates, which is at most MAX_ENUMERATION. */
struct key_order *order_create(const struct likelihoods *likelihoods, uint64_t limit,
                               struct error *error);
void order_destroy(struct key_order *order);
uint64_t order_bytes(uint64_t limit);

/* How many candidates there are in all. */
double order_total(const struct key_order *order);

/* Moves to the next band and returns its number of places, or 0 at the end. A place is empty if an
 * earlier band had its candidate. A band too long ever to finish is cut short. */
uint64_t order_next_band(struct key_order *order);

#define MAX_BATCH 128

/* Returns false to end the listing. */
typedef bool candidate_sink(void *context, const candidate *batch, size_t count);

/* Lists the candidates in `count` places of the band. Several threads may do so at once. */
void order_list(const struct key_order *order, uint64_t first, uint64_t count, candidate_sink *sink,
                void *context);
