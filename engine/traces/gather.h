/* Reading a large rectangle of an array with many threads, each on whole blocks of the file. */
#pragma once

#include "base/pool.h"
#include "traces/array.h"

struct gatherer {
    struct pool *pool;
    struct gathering_thread {
        struct read_scratch scratch;
        struct buffer tile;
    } * threads;
};

/* The most that one thread takes. */
size_t gather_bytes(const struct array *array);

bool gatherer_init(struct gatherer *gatherer, unsigned threads, struct error *error);
void gatherer_free(struct gatherer *gatherer);

/* Like array_read. */
bool gather(struct gatherer *gatherer, struct array *array, struct range rows, struct range columns,
            void *out, struct error *error);
