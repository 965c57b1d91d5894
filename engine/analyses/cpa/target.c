#include "analyses/cpa/target.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analyses/cpa/table_file.h"

static bool find_text(struct target *target, const struct analysis *analysis, struct error *error)
{
    const struct cpa_config *config = &analysis->config->cpa;
    const struct trace_set *set = analysis->input->set;
    const char *usual = target->model->from_ciphertext ? "ciphertext" : "plaintext";
    const char *name = config->field ? config->field : usual;
    target->text = trace_set_field(set, name);
    bool has_own_key = strcmp(name, "plaintext") == 0 || strcmp(name, "ciphertext") == 0;
    return target->text ||
           fail_key(
               analysis, config->field ? "field" : NULL, error,
               "%s has no %s, which the model %s needs; name its dataset or file in input.%s%s",
               set->path, name, cpa_model_names[config->model], has_own_key ? "" : "field.", name);
}

/* A model that leaves the cipher's own texts, or a table on another width, is not taken for AES. */
static bool choose_cipher(struct target *target, const struct analysis *analysis,
                          struct error *error)
{
    const struct cpa_config *config = &analysis->config->cpa;
    const bool is_table = target->model->leak == LEAK_TABLE;
    const bool from_end = strcmp(target->text->name, "ciphertext") == 0;
    const bool on_own_text = (from_end || strcmp(target->text->name, "plaintext") == 0) &&
                             (is_table || from_end == target->model->from_ciphertext);
    enum cipher_choice choice = config->cipher;
    if (choice == CHOICE_UNSET)
        choice = on_own_text && (!is_table || target->text->values->columns == OUTER_AES_PARTS)
                     ? CHOICE_AES128
                     : CHOICE_NONE;
    target->has_cipher = choice != CHOICE_NONE;
    target->width = target->text->values->columns;
    target->guess_count = CLASSES;
    if (!target->has_cipher)
        return true;
    target->route = (struct key_route){(enum cipher)(choice - CHOICE_AES128), from_end};
    target->width = min_u64(route_part_count(target->route), OUTER_AES_PARTS);
    target->guess_count = route_guess_count(target->route);
    return on_own_text ||
           fail_key(analysis, "cipher", error,
                    "the model %s on the field %s leads to no %s key; set cipher = none, or "
                    "remove `field`",
                    cpa_model_names[config->model], target->text->name, target_cipher_name(target));
}

static bool check_model_fits(const struct target *target, const struct analysis *analysis,
                             struct error *error)
{
    const struct cpa_config *config = &analysis->config->cpa;
    const enum leak leak = target->model->leak;
    const struct array *text = target->text->values;
    const bool is_des = target_is_des(target);
    if (is_des &&
        (leak == LEAK_SBOX_DISTANCE || leak == LEAK_REGISTER_DISTANCE || leak == LEAK_TABLE))
        return fail_key(analysis, "model", error,
                        "%s does not apply to des; use the S-box output's weight, bit or value",
                        cpa_model_names[config->model]);
    if (is_des && config->bit > 3)
        return fail_key(analysis, "bit", error, "an S-box of des has 4 bits; choose from 0 to 3");

    /* Otherwise a text of any width will do, for the bytes that it has. */
    const size_t block = is_des ? cipher_block_bytes(CIPHER_DES) : OUTER_AES_PARTS;
    const bool needs_block =
        is_des || leak == LEAK_REGISTER_DISTANCE || target_has_inner_round(target);
    return !needs_block || text->columns == block ||
           fail_key(analysis, NULL, error,
                    "%s: the %s is %" PRIu64 " bytes wide, but %s with cipher = %s takes %zu; "
                    "name another field in [input], or another cipher",
                    text->name, target->text->name, text->columns, cpa_model_names[config->model],
                    target_cipher_name(target), block);
}

bool target_open(struct target *target, const struct analysis *analysis, struct error *error)
{
    const struct cpa_config *config = &analysis->config->cpa;
    target->model = model_for(config->model);
    if (!find_text(target, analysis, error) || !choose_cipher(target, analysis, error) ||
        !check_model_fits(target, analysis, error))
        return false;
    if (target->model->leak != LEAK_TABLE || model_table_read(&target->table, config->table, error))
        return true;
    analysis_blame(analysis, "table", error);
    return false;
}

void target_close(struct target *target)
{
    free(target->table.values);
}
