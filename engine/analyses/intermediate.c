#include "analyses/intermediate.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "keys/parts.h"
#include "traces/field.h"

const struct model *intermediate_model(const char *name)
{
    for (enum cpa_model model = 0; name && model < MODEL_TABLE; model++) {
        if (strcmp(cpa_model_names[model], name) == 0)
            return model_for(model);
    }
    return NULL;
}

static void find_round_key(const struct intermediate *value, const uint8_t *key, uint8_t *parts)
{
    const size_t width = value->key->values->columns;
    const enum cipher cipher = width == 16   ? CIPHER_AES128
                               : width == 24 ? CIPHER_AES192
                                             : CIPHER_AES256;
    parts_of_key((struct key_route){cipher, value->model->from_ciphertext}, key, parts);
}

static uint8_t value_of(const struct intermediate *value, const uint8_t *text,
                        const uint8_t *round_key, size_t byte)
{
    const struct predictor *predictor = &value->predictor;
    const size_t input = text[byte] ^ round_key[byte];
    double sum = predictor->values[0][input];
    for (size_t table = 1; table < predictor->table_count; table++) {
        if (text[model_partner(value->model, byte)] >> (table - 1) & 1)
            sum += predictor->values[table][input];
    }
    return (uint8_t)sum;
}

static bool read_values(struct array *array, struct range rows, struct range columns, void *out,
                        struct read_scratch *scratch, struct error *error)
{
    const struct intermediate *value = (struct intermediate *)array;
    const size_t width = value->key->values->columns;
    uint8_t *texts = allocate(range_length(rows), AES_BLOCK, error);
    uint8_t *keys = allocate(range_length(rows), width, error);
    bool ok = texts && keys && field_read_bytes(value->text, rows, texts, scratch, error) &&
              field_read_bytes(value->key, rows, keys, scratch, error);
    uint8_t round_key[MAX_KEY_PARTS];
    uint8_t *next = out;
    for (size_t i = 0; ok && i < range_length(rows); i++) {
        if (i == 0 || memcmp(keys + i * width, keys + (i - 1) * width, width) != 0)
            find_round_key(value, keys + i * width, round_key);
        for (size_t byte = columns.begin; byte < columns.end; byte++)
            *next++ = value_of(value, texts + i * AES_BLOCK, round_key, byte);
    }
    free(keys);
    free(texts);
    return ok;
}

static bool check_bit(const struct analysis *analysis, const struct model *model, const char *key,
                      struct optional_count bit, struct error *error)
{
    if (model->bit == CHOSEN_BIT && !bit.given)
        return fail_key(analysis, key, error, "this needs one more key; add bit = 0 to 7");
    return model->bit == CHOSEN_BIT || !bit.given ||
           fail_key(analysis, "bit", error,
                    "this has no effect unless `%s` ends in _bit; remove it", key);
}

bool intermediate_open(struct intermediate *value, const struct analysis *analysis, const char *key,
                       const char *name, struct optional_count bit, struct error *error)
{
    static const struct array_ops ops = {.read = read_values};
    const struct trace_set *set = analysis->input->set;
    value->model = intermediate_model(name);
    const char *text = value->model->from_ciphertext ? "ciphertext" : "plaintext";
    value->text = trace_set_field(set, text);
    value->key = trace_set_field(set, "key");
    if (!value->text || !value->key)
        return fail_key(analysis, key, error, "%s has no %s, which %s needs; give it in input.%s",
                        set->path, value->text ? "key" : text, name, value->text ? "key" : text);
    const uint64_t width = value->key->values->columns;
    if (value->text->values->columns != AES_BLOCK || (width != 16 && width != 24 && width != 32))
        return fail_key(analysis, key, error,
                        "the %s and the key have %" PRIu64 " and %" PRIu64 " bytes, which is not "
                        "AES; name other fields in [input], or store the value as a field",
                        text, value->text->values->columns, width);
    predictor_make(&value->predictor,
                   &(struct predictor_request){.model = value->model, .bit = (unsigned)bit.value});
    text_append(value->name, sizeof value->name, bit.given ? "%s %" PRIu64 : "%s", name, bit.value);
    value->array = (struct array){.ops = &ops,
                                  .name = value->name,
                                  .type = VALUE_U8,
                                  .rows = value->text->values->rows,
                                  .columns = AES_BLOCK,
                                  .block_rows = 1,
                                  .block_columns = AES_BLOCK};
    value->field = (struct field){.name = value->name, .values = &value->array};
    return check_bit(analysis, value->model, key, bit, error);
}

bool intermediate_tabulate(const struct intermediate *value, const struct input *input,
                           bool *follows, uint8_t table[AES_BLOCK][CLASSES], struct error *error)
{
    const size_t width = value->key->values->columns;
    uint8_t first[MAX_KEY_BYTES] = {0};
    uint8_t *keys = allocate(TILE_MAX_ROWS, width, error);
    struct read_scratch scratch = {0};
    bool ok = keys != NULL;
    *follows = value->predictor.table_count == 1 && !input->set->is_preview;
    for (size_t i = 0; ok && *follows && i < range_piece_count(input->traces, TILE_MAX_ROWS); i++) {
        const struct range rows = range_piece(input->traces, TILE_MAX_ROWS, i);
        ok = field_read_bytes(value->key, rows, keys, &scratch, error);
        if (i == 0)
            memcpy(first, keys, width);
        for (size_t row = 0; row < range_length(rows); row++)
            *follows &= memcmp(keys + row * width, first, width) == 0;
    }
    read_scratch_free(&scratch);
    free(keys);
    uint8_t round_key[MAX_KEY_PARTS];
    find_round_key(value, first, round_key);
    for (size_t i = 0; i < AES_BLOCK * CLASSES; i++)
        table[i / CLASSES][i % CLASSES] =
            (uint8_t)value->predictor.values[0][i % CLASSES ^ round_key[i / CLASSES]];
    return ok;
}
