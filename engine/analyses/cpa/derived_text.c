#include "analyses/cpa/derived_text.h"

#include <stdlib.h>
#include <string.h>

#include "keys/parts.h"
#include "traces/field.h"

struct derived_text {
    struct array base;
    const struct field *text;
    void (*derive)(const struct derived_text *derived, const uint8_t *text, uint8_t *row);
    bool from_end;
    uint8_t outer_key[AES_BLOCK];
};

static void derive_des_row(const struct derived_text *derived, const uint8_t *text, uint8_t *row)
{
    (void)derived;
    des_sbox_inputs(text, row);
}

/* A decrypting register holds, between its last two rounds, what encryption has after ShiftRows. */
static void derive_aes_row(const struct derived_text *derived, const uint8_t *text, uint8_t *row)
{
    uint8_t *partners = row + INNER_PARTNERS;
    aes_peel_round(derived->from_end, derived->outer_key, text, row, partners);
    for (size_t i = 0; !derived->from_end && i < AES_BLOCK; i++)
        partners[i] = aes_sbox[text[aes_shift_rows[i]] ^ derived->outer_key[aes_shift_rows[i]]];
}

static bool read_derived(struct array *array, struct range rows, struct range columns, void *out,
                         struct read_scratch *scratch, struct error *error)
{
    const struct derived_text *derived = (struct derived_text *)array;
    const size_t width = derived->text->values->columns;
    uint8_t *texts = allocate(range_length(rows), width, error);
    bool ok = texts && field_read_bytes(derived->text, rows, texts, scratch, error);
    for (size_t i = 0; ok && i < range_length(rows); i++) {
        uint8_t row[2 * AES_BLOCK];
        derived->derive(derived, texts + i * width, row);
        memcpy((uint8_t *)out + i * range_length(columns), row + columns.begin,
               range_length(columns));
    }
    free(texts);
    return ok;
}

static void close_derived(struct array *array)
{
    free(array);
}

static struct derived_text *create(struct field *field, const struct field *text, size_t width,
                                   struct error *error)
{
    static const struct array_ops ops = {.read = read_derived, .close = close_derived};
    struct derived_text *derived = allocate(1, sizeof *derived, error);
    if (!derived)
        return NULL;
    derived->text = text;
    derived->base = (struct array){.ops = &ops,
                                   .name = text->values->name,
                                   .type = VALUE_U8,
                                   .rows = text->values->rows,
                                   .columns = width,
                                   .block_rows = 1,
                                   .block_columns = width};
    *field = (struct field){.name = text->name, .values = &derived->base};
    return derived;
}

bool derive_des_inputs(struct field *derived, const struct field *text, struct error *error)
{
    struct derived_text *array = create(derived, text, 8, error);
    if (array)
        array->derive = derive_des_row;
    return array != NULL;
}

bool derive_inner_round(struct field *derived, const struct field *text, bool from_end,
                        const uint8_t outer_key[AES_BLOCK], struct error *error)
{
    struct derived_text *array = create(derived, text, INNER_PARTNERS + AES_BLOCK, error);
    if (!array)
        return false;
    array->derive = derive_aes_row;
    array->from_end = from_end;
    memcpy(array->outer_key, outer_key, AES_BLOCK);
    return true;
}
