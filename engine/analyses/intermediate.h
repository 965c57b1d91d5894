/* A value inside AES under the stored key, which may differ from trace to trace, as a field. */
#pragma once

#include "analyses/analysis.h"
#include "analyses/cpa/model.h"
#include "cipher/aes.h"

/* Zero-initialise to begin. */
struct intermediate {
    struct array array;
    struct field field; /* a byte for each byte of the state */
    char name[64];
    const struct model *model;
    const struct field *text, *key;
    struct predictor predictor;
};

/* NULL if that is not the name of a model that has such a value. */
const struct model *intermediate_model(const char *name);
/* `key` is the section's key that names the model. */
bool intermediate_open(struct intermediate *value, const struct analysis *analysis, const char *key,
                       const char *name, struct optional_count bit, struct error *error);

/* Sets *follows if the value depends on the text's byte alone, as it does under one key, and then
 * gives it for each byte and text value. */
bool intermediate_tabulate(const struct intermediate *value, const struct input *input,
                           bool *follows, uint8_t table[AES_BLOCK][CLASSES], struct error *error);
