/* The trace sets that callers have lately asked for, kept open and shared among them. */
#pragma once

#include "service/operations.h"
#include "service/set_view.h"
#include "service/statistics.h"

struct set_table *set_table_create(struct error *error);
void set_table_destroy(struct set_table *table);
/* Closes what has not been used for a while, and says whether there was any. */
bool set_table_tidy(struct set_table *table);

/* Zero-initialise to begin. */
struct lease {
    struct set_table *table;
    struct known_set *set;
    struct set_view *view;
    struct statistics *statistics;
};

/* The set that the arguments `path` and `set` name, as it is now. End the lease in any case. */
bool lease_begin(struct lease *lease, struct call *call, struct error *error);
void lease_end(struct lease *lease);

/* Its set_signature, without opening it or keeping it open. */
bool call_set_signature(struct call *call, uint64_t *signature, struct error *error);
