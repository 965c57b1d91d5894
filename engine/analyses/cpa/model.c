#include "analyses/cpa/model.h"

#include "cipher/aes.h"
#include "keys/parts.h"

/* clang-format off */
const char *const cpa_model_names[] = {
    "sbox_hw", "sbox_lsb", "sbox_msb", "sbox_bit", "sbox_value", "sbox_hd", "ptkey_hw",
    "invsbox_hw", "invsbox_bit", "invsbox_value", "invsbox_hd",
    "lastround_hw", "lastround_bit", "lastround_value", "lastround_sbox_hd", "lastround_hd",
    "decrypt_lastround_hd", "table", NULL};

static const struct model models[] = {
    /*                              leak                    from ciphertext, decrypts, bit */
    [MODEL_SBOX_HW]              = {LEAK_WEIGHT,            false, false, 0},
    [MODEL_SBOX_LSB]             = {LEAK_BIT,               false, false, 0},
    [MODEL_SBOX_MSB]             = {LEAK_BIT,               false, false, HIGHEST_BIT},
    [MODEL_SBOX_BIT]             = {LEAK_BIT,               false, false, CHOSEN_BIT},
    [MODEL_SBOX_VALUE]           = {LEAK_VALUE,             false, false, 0},
    [MODEL_SBOX_HD]              = {LEAK_SBOX_DISTANCE,     false, false, 0},
    [MODEL_PTKEY_HW]             = {LEAK_INPUT_WEIGHT,      false, false, 0},
    [MODEL_INVSBOX_HW]           = {LEAK_WEIGHT,            true,  true,  0},
    [MODEL_INVSBOX_BIT]          = {LEAK_BIT,               true,  true,  CHOSEN_BIT},
    [MODEL_INVSBOX_VALUE]        = {LEAK_VALUE,             true,  true,  0},
    [MODEL_INVSBOX_HD]           = {LEAK_SBOX_DISTANCE,     true,  true,  0},
    [MODEL_LASTROUND_HW]         = {LEAK_WEIGHT,            true,  false, 0},
    [MODEL_LASTROUND_BIT]        = {LEAK_BIT,               true,  false, CHOSEN_BIT},
    [MODEL_LASTROUND_VALUE]      = {LEAK_VALUE,             true,  false, 0},
    [MODEL_LASTROUND_SBOX_HD]    = {LEAK_SBOX_DISTANCE,     true,  false, 0},
    [MODEL_LASTROUND_HD]         = {LEAK_REGISTER_DISTANCE, true,  false, 0},
    [MODEL_DECRYPT_LASTROUND_HD] = {LEAK_REGISTER_DISTANCE, false, true,  0},
    [MODEL_TABLE]                = {LEAK_TABLE,             false, false, 0},
};
/* clang-format on */

const struct model *model_for(enum cpa_model model)
{
    return &models[model];
}

bool model_implies_decryption(enum cpa_model model)
{
    return models[model].decrypts;
}

bool model_takes_bit(enum cpa_model model)
{
    return models[model].bit == CHOSEN_BIT;
}

static unsigned sbox_output(const struct predictor_request *request, unsigned input)
{
    if (request->is_des)
        return des_sbox(request->part, (uint8_t)(input % 64));
    return (request->model->from_ciphertext ? aes_inverse_sbox : aes_sbox)[input];
}

static double predict(const struct predictor_request *request, unsigned input)
{
    const unsigned output = sbox_output(request, input);
    const int bit = request->model->bit;
    const unsigned highest = request->is_des ? 3 : 7;
    switch (request->model->leak) {
    case LEAK_BIT:
        return output >> (bit == CHOSEN_BIT ? request->bit : bit ? highest : 0) & 1;
    case LEAK_VALUE:
        return output;
    case LEAK_INPUT_WEIGHT:
        return __builtin_popcount(input);
    case LEAK_SBOX_DISTANCE:
        return __builtin_popcount(input ^ output);
    case LEAK_TABLE:
        return request->table->is_full ? 0 : request->table->values[input];
    case LEAK_WEIGHT:
    case LEAK_REGISTER_DISTANCE:
        break;
    }
    return __builtin_popcount(output);
}

/* HW(x ^ y) = HW(x) + the sum of 1 - 2 x_b over the bits b that are set in y. So a register
 * distance takes eight more tables, each of the traces whose partner has one bit set. */
void predictor_make(struct predictor *predictor, const struct predictor_request *request)
{
    const enum leak leak = request->model->leak;
    predictor->table_count = leak == LEAK_REGISTER_DISTANCE ? MAX_MODEL_TABLES : 1;
    predictor->matrix =
        leak == LEAK_TABLE && request->table->is_full ? request->table->values : NULL;
    for (unsigned input = 0; input < CLASSES; input++) {
        predictor->values[0][input] = predict(request, input);
        for (size_t table = 1; table < predictor->table_count; table++)
            predictor->values[table][input] =
                sbox_output(request, input) >> (table - 1) & 1 ? -1 : 1;
    }
}

void predictor_of_guess(const struct predictor *predictor, size_t guess, double *predictions)
{
    for (size_t table = 0; table < predictor->table_count; table++) {
        for (size_t v = 0; v < CLASSES; v++)
            predictions[table * CLASSES + v] = predictor->matrix
                                                   ? predictor->matrix[v * CLASSES + guess]
                                                   : predictor->values[table][v ^ guess];
    }
}

/* The value sat in the register where ShiftRows, or its inverse when decrypting, takes it from. */
size_t model_partner(const struct model *model, size_t byte)
{
    if (model->from_ciphertext)
        return aes_shift_rows[byte];
    size_t place = 0;
    while (aes_shift_rows[place] != byte)
        place++;
    return place;
}
