#include "analyses/cpa/known_key.h"

#include <inttypes.h>
#include <string.h>

#include "traces/field.h"

static bool warn_of_text_width(const struct analysis *analysis, const struct target *target,
                               struct error *error)
{
    const struct field *plaintext = trace_set_field(analysis->input->set, "plaintext");
    const struct field *ciphertext = trace_set_field(analysis->input->set, "ciphertext");
    return !target->has_cipher || !plaintext || !ciphertext || has_text_pairs(analysis, target) ||
           warnings_add(analysis->warnings, error,
                        "%s: plaintext and ciphertext are %" PRIu64 " and %" PRIu64
                        " bytes wide, not one block of %s, so no key can be checked on them",
                        analysis->config->name, plaintext->values->columns,
                        ciphertext->values->columns, target_cipher_name(target));
}

bool known_key_open(struct known_key *known, const struct analysis *analysis,
                    const struct target *target, struct error *error)
{
    if (!warn_of_text_width(analysis, target, error))
        return false;
    const struct field *field = trace_set_field(analysis->input->set, "key");
    const size_t width =
        target->has_cipher ? cipher_key_bytes(target->route.cipher) : target->width;
    const char *taker = target->has_cipher ? target_cipher_name(target) : target->text->name;
    if (!field || field->values->columns == width) {
        known->field = field;
        return true;
    }
    const struct cpa_config *config = &analysis->config->cpa;
    if (!field->named_by_job && (config->cipher != CHOICE_UNSET || config->expect) &&
        target->has_cipher)
        return fail_key(analysis, "cipher", error,
                        "%s: the stored key has %" PRIu64 " bytes, but %s takes %zu; correct "
                        "`cipher`, or give the right key in input.key",
                        field->values->name, field->values->columns, taker, width);
    if (field->named_by_job)
        return fail_setting(error, "input.key",
                            "the key has %" PRIu64 " bytes, but %s takes %zu; correct it or "
                            "%s.cipher, or leave it out",
                            field->values->columns, taker, width, analysis->config->name);
    return warnings_add(analysis->warnings, error,
                        "%s: the stored key has %" PRIu64 " bytes, but %s takes %zu, so it is not "
                        "ranked; is `cipher` right?",
                        analysis->config->name, field->values->columns, taker, width);
}

bool known_key_observe(struct known_key *known, struct range rows, const struct row_list *selected,
                       struct error *error)
{
    if (!known->field || known->varies || rows.end <= known->observed_to)
        return true;
    const size_t width = known->field->values->columns;
    if (!buffer_reserve(&known->keys, range_length(rows) * width, error) ||
        !field_read_bytes(known->field, rows, known->keys.data, &known->scratch, error))
        return false;
    const uint8_t *keys = known->keys.data;
    if (!known->seen) {
        memcpy(known->key, keys + selected->rows[0] * width, width);
        known->first_trace = rows.begin + selected->rows[0];
        known->seen = true;
    }
    for (size_t i = 0; i < selected->count && !known->varies; i++) {
        known->varies = memcmp(keys + selected->rows[i] * width, known->key, width) != 0;
        known->other_trace = rows.begin + selected->rows[i];
    }
    known->observed_to = rows.end;
    return true;
}

void known_key_close(struct known_key *known)
{
    read_scratch_free(&known->scratch);
    buffer_free(&known->keys);
}

int known_key_part(const struct known_key *known, const struct target *target, size_t part)
{
    if (!target->has_cipher)
        return known->key[part];
    uint8_t parts[MAX_KEY_PARTS];
    parts_of_key(target->route, known->key, parts);
    return parts[part];
}

static const struct field *block_field(const struct analysis *analysis, const struct target *target,
                                       const char *name)
{
    const struct field *field = trace_set_field(analysis->input->set, name);
    bool fits = field && target->has_cipher &&
                field->values->columns == cipher_block_bytes(target->route.cipher);
    return fits ? field : NULL;
}

bool has_text_pairs(const struct analysis *analysis, const struct target *target)
{
    return block_field(analysis, target, "plaintext") &&
           block_field(analysis, target, "ciphertext");
}

static bool is_blank(const uint8_t block[MAX_BLOCK_BYTES])
{
    static const uint8_t blank[MAX_BLOCK_BYTES];
    return memcmp(block, blank, sizeof blank) == 0;
}

bool pairs_can_refute(const struct text_pairs *pairs)
{
    for (size_t i = 0; i < pairs->count; i++) {
        if (!is_blank(pairs->plaintexts[i]))
            return true;
    }
    return false;
}

bool known_key_is_refuted(const struct known_key *known, const struct target *target,
                          const struct text_pairs *pairs)
{
    if (!known_key_holds(known) || !pairs_can_refute(pairs))
        return false;
    uint8_t parts[MAX_KEY_PARTS];
    uint8_t key[MAX_KEY_BYTES];
    parts_of_key(target->route, known->key, parts);
    return !parts_fit_pairs(target->route, parts, pairs, key);
}

bool read_text_pairs(const struct analysis *analysis, const struct target *target,
                     struct text_pairs *pairs, struct error *error)
{
    *pairs = (struct text_pairs){0};
    if (!has_text_pairs(analysis, target))
        return true;
    const struct selection *selection = analysis->selection;
    const struct field *plaintexts = block_field(analysis, target, "plaintext");
    const struct field *ciphertexts = block_field(analysis, target, "ciphertext");
    struct read_scratch scratch = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < min_u64(selection->traces, MAX_TEXT_PAIRS); i++) {
        struct range row = {selection->first_traces[i], selection->first_traces[i] + 1};
        const size_t next = pairs->count;
        ok = field_read_bytes(plaintexts, row, pairs->plaintexts[next], &scratch, error) &&
             field_read_bytes(ciphertexts, row, pairs->ciphertexts[next], &scratch, error);
        pairs->count += !is_blank(pairs->ciphertexts[next]);
    }
    read_scratch_free(&scratch);
    return ok;
}
