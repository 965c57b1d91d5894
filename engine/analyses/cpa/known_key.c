#include "analyses/cpa/known_key.h"

#include <inttypes.h>
#include <string.h>

#include "traces/field.h"

bool known_key_open(struct known_key *known, const struct analysis *analysis, struct error *error)
{
    const struct field *field = trace_set_field(analysis->input->set, "key");
    if (!field || field->values->columns == AES_BLOCK) {
        known->field = field;
        return true;
    }
    if (field->named_by_job)
        return fail_setting(error, "input.key",
                            "the key has %" PRIu64 " bytes, but aes128 takes %d; correct it or "
                            "leave it out",
                            field->values->columns, AES_BLOCK);
    return warnings_add(analysis->warnings, error,
                        "%s: the stored key has %" PRIu64 " bytes, not aes128's %d, so it is not "
                        "ranked",
                        analysis->config->name, field->values->columns, AES_BLOCK);
}

bool known_key_observe(struct known_key *known, struct range rows, const struct row_list *selected,
                       struct error *error)
{
    uint8_t keys[TILE_MAX_ROWS][AES_BLOCK];
    if (!known->field || known->varies)
        return true;
    if (!field_read_bytes(known->field, rows, (uint8_t *)keys, &known->scratch, error))
        return false;
    if (!known->seen) {
        memcpy(known->key, keys[selected->rows[0]], AES_BLOCK);
        known->first_trace = rows.begin + selected->rows[0];
        known->seen = true;
    }
    for (size_t i = 0; i < selected->count && !known->varies; i++) {
        known->varies = memcmp(keys[selected->rows[i]], known->key, AES_BLOCK) != 0;
        known->other_trace = rows.begin + selected->rows[i];
    }
    return true;
}

void known_key_close(struct known_key *known)
{
    read_scratch_free(&known->scratch);
}

static bool is_block_field(const struct field *field)
{
    return field && field->values->columns == AES_BLOCK;
}

bool check_key_on_texts(const struct analysis *analysis, const struct aes128 *aes,
                        enum key_check *check, struct error *error)
{
    static const uint8_t blank[AES_BLOCK];
    const struct selection *selection = analysis->selection;
    const struct field *plaintexts = trace_set_field(analysis->input->set, "plaintext");
    const struct field *ciphertexts = trace_set_field(analysis->input->set, "ciphertext");
    *check = KEY_UNCHECKED;
    if (!is_block_field(plaintexts) || !is_block_field(ciphertexts))
        return true;

    struct read_scratch scratch = {0};
    bool ok = true;
    bool any_plaintext = false;
    bool any_ciphertext = false;
    for (size_t i = 0; i < min_u64(selection->traces, NOTED_TRACES) && *check != KEY_VERIFIED;
         i++) {
        struct range row = {selection->first_traces[i], selection->first_traces[i] + 1};
        uint8_t plaintext[AES_BLOCK];
        uint8_t stored[AES_BLOCK];
        uint8_t computed[AES_BLOCK];
        ok = field_read_bytes(plaintexts, row, plaintext, &scratch, error) &&
             field_read_bytes(ciphertexts, row, stored, &scratch, error);
        if (!ok)
            break;
        aes128_encrypt(aes, plaintext, computed);
        if (memcmp(computed, stored, AES_BLOCK) == 0)
            *check = KEY_VERIFIED;
        any_plaintext |= memcmp(plaintext, blank, AES_BLOCK) != 0;
        any_ciphertext |= memcmp(stored, blank, AES_BLOCK) != 0;
    }
    read_scratch_free(&scratch);
    if (!ok || *check == KEY_VERIFIED)
        return ok;
    if (any_plaintext && any_ciphertext) {
        *check = KEY_WRONG;
        return true;
    }
    /* Capture scripts leave zeros for a text that they never read, which disproves nothing. */
    return warnings_add(analysis->warnings, error,
                        "%s: the stored %ss are all zero, so the key cannot be checked",
                        analysis->config->name, any_plaintext ? "ciphertext" : "plaintext");
}
