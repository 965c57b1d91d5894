/* Checking a [cpa] section against the input, and asking for its sums. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyses/cpa/cpa.h"
#include "analyses/cpa/derived_text.h"

static bool add_attack(struct cpa *cpa, size_t byte, size_t part, struct range window,
                       struct error *error)
{
    struct analysis *analysis = &cpa->base;
    struct byte_attack *attack = &cpa->attacks[cpa->attack_count++];
    attack->byte = byte;
    attack->part = part;
    attack->window = window;
    peaks_reset(&attack->peaks);
    predictor_make(&attack->predictor, &(struct predictor_request){
                                           .model = cpa->target.model,
                                           .bit = (unsigned)analysis->config->cpa.bit,
                                           .table = &cpa->target.table,
                                           .is_des = target_is_des(&cpa->target),
                                           .part = part,
                                       });
    attack->partner = NO_PARTNER;
    if (attack->predictor.table_count > 1) {
        attack->partner =
            model_partner(cpa->target.model, byte) + (cpa_outer(cpa) ? INNER_PARTNERS : 0);
        attack->pairs = allocate(1, sizeof *attack->pairs, error);
        analysis->fixed_bytes += sizeof *attack->pairs;
        if (!attack->pairs)
            return false;
    }
    analysis->arrays.samples = range_hull(analysis->arrays.samples, window);
    analysis->arrays.rows += analysis->pairs ? 0 : CURVES_PER_BYTE;
    return selection_want_classes(analysis->selection, cpa->classes, byte, attack->partner, window,
                                  &attack->table, error);
}

static bool reserve_attacks(struct cpa *cpa, size_t count, struct error *error)
{
    cpa->attacks = allocate(count, sizeof *cpa->attacks, error);
    cpa->queries = allocate(count, sizeof *cpa->queries, error);
    cpa->base.fixed_bytes += count * sizeof *cpa->attacks;
    return cpa->attacks && cpa->queries;
}

static bool count_attacked_bytes(const struct cpa *cpa, size_t *count, struct error *error)
{
    const struct analysis *analysis = &cpa->base;
    const struct cpa_config *config = &analysis->config->cpa;
    const struct array *text = cpa->classes->values;
    for (size_t byte = 0; byte < MAX_FIELD_WIDTH; byte++) {
        bool named = config->bytes.listed[byte] || cpa_own_window_key(config, byte) ||
                     byte == config->bytes.all_from;
        bool attacked = byte < cpa->target.width && byte_list_has(&config->bytes, byte);
        if (byte >= text->columns && (named || attacked))
            return fail_key(analysis, NULL, error,
                            "%s: the %s is %" PRIu64 " bytes wide, so byte %zu cannot be attacked; "
                            "set `bytes` or `cipher`, or name another field in [input]",
                            text->name, cpa->classes->name, text->columns, byte);
        if (byte >= cpa->target.width && named)
            return fail_key(analysis, NULL, error,
                            "a round key of %s has %zu bytes, so there is no byte %zu; correct "
                            "it, or set cipher = none",
                            target_cipher_name(&cpa->target), cpa->target.width, byte);
        *count += attacked;
    }
    return *count <= MAX_ATTACKED_BYTES ||
           fail_key(analysis, NULL, error, "%zu bytes are too many; choose up to %d with `bytes`",
                    *count, MAX_ATTACKED_BYTES);
}

/* Of the window for all bytes and the byte's own, which takes its place. */
static bool resolve_either(const struct analysis *analysis, const char *key,
                           const struct window *common, const struct window *own, size_t byte,
                           struct range *samples, struct error *error)
{
    char own_key[32];
    snprintf(own_key, sizeof own_key, "%s.%zu", key, byte);
    return analysis_resolve_window(analysis, own->given ? own : common, own->given ? own_key : key,
                                   samples, error);
}

static bool find_window(const struct analysis *analysis, size_t byte, struct range *window,
                        struct error *error)
{
    const struct cpa_config *config = &analysis->config->cpa;
    *window = analysis->filter->input->samples;
    if (!analysis->pairs)
        return resolve_either(analysis, "samples", &config->samples, &config->byte_samples[byte],
                              byte, window, error);
    if (!resolve_either(analysis, "window_a", &config->pair_windows[0],
                        &config->byte_pair_windows[0][byte], byte, window, error))
        return false;
    struct range b = *window;
    if (!resolve_either(analysis, "window_b", &config->pair_windows[1],
                        &config->byte_pair_windows[1][byte], byte, &b, error))
        return false;
    if (pair_set_add(analysis->pairs, *window, b, window, error))
        return true;
    analysis_blame(analysis, NULL, error);
    return false;
}

static bool check_common_used(const struct cpa *cpa, const char *key, const struct window *common,
                              const struct window *own, struct error *error)
{
    for (size_t i = 0; i < cpa->attack_count; i++) {
        if (!common->given || !own[cpa->attacks[i].byte].given)
            return true;
    }
    return fail_key(&cpa->base, key, error,
                    "this has no effect, since every attacked byte has its own %s.N; remove it",
                    key);
}

static bool add_outer_attacks(struct cpa *cpa, struct error *error)
{
    const struct analysis *analysis = &cpa->base;
    const struct cpa_config *config = &analysis->config->cpa;
    cpa->classes = target_is_des(&cpa->target) ? &cpa->derived : cpa->target.text;
    if (target_is_des(&cpa->target) && !derive_des_inputs(&cpa->derived, cpa->target.text, error))
        return false;
    size_t count = 0;
    if (!count_attacked_bytes(cpa, &count, error) || !reserve_attacks(cpa, count, error))
        return false;
    for (size_t byte = 0; byte < cpa->target.width; byte++) {
        struct range window;
        if (byte_list_has(&config->bytes, byte) && !(find_window(analysis, byte, &window, error) &&
                                                     add_attack(cpa, byte, byte, window, error)))
            return false;
    }
    return check_common_used(cpa, "samples", &config->samples, config->byte_samples, error) &&
           check_common_used(cpa, "window_a", &config->pair_windows[0],
                             config->byte_pair_windows[0], error) &&
           check_common_used(cpa, "window_b", &config->pair_windows[1],
                             config->byte_pair_windows[1], error);
}

static bool add_inner_attacks(struct cpa *cpa, struct error *error)
{
    const struct analysis *analysis = &cpa->base;
    const struct key_route route = cpa->target.route;
    uint8_t outer_key[MAX_KEY_PARTS];
    cpa_winners(cpa_outer(cpa), false, outer_key);
    cpa->classes = &cpa->derived;
    struct range window = analysis->input->samples;
    bool ok =
        derive_inner_round(&cpa->derived, cpa->target.text, route.from_end, outer_key, error) &&
        reserve_attacks(cpa, route_part_count(route) - OUTER_AES_PARTS, error) &&
        analysis_resolve_window(analysis, &analysis->config->cpa.second_round_samples,
                                "second_round_samples", &window, error);
    for (size_t part = OUTER_AES_PARTS; ok && part < route_part_count(route); part++)
        ok = add_attack(cpa, route_inner_byte(route, part), part, window, error);
    return ok;
}

static bool check_second_round(struct cpa *cpa, struct error *error)
{
    struct analysis *analysis = &cpa->base;
    const struct window *window = &analysis->config->cpa.second_round_samples;
    struct range samples;
    analysis->may_follow_up = target_has_inner_round(&cpa->target) &&
                              cpa->attack_count == cpa->target.width && !analysis->pairs;
    if (window->given && !analysis->may_follow_up)
        return fail_key(analysis, "second_round_samples", error,
                        "this has no effect, since only aes192 and aes256 have a second round, "
                        "and only after all 16 bytes; remove it");
    return analysis_resolve_window(analysis, window, "second_round_samples", &samples, error);
}

static bool check_goals(const struct cpa *cpa, struct error *error)
{
    const struct analysis *analysis = &cpa->base;
    const struct cpa_config *config = &analysis->config->cpa;
    bool verifiable = has_text_pairs(analysis, &cpa->target) &&
                      cpa->attack_count == cpa->target.width &&
                      target_has_inner_round(&cpa->target) == analysis->may_follow_up;
    if (config->stop_when_verified == FLAG_TRUE && !verifiable)
        return fail_key(analysis, "stop_when_verified", error,
                        "no key can be verified without a cipher, all its bytes, and both "
                        "plaintexts and ciphertexts; supply them, or remove this");
    if (!verifiable && config->enumerate != 0 && config->enumerate != DEFAULT_ENUMERATION &&
        !warnings_add(analysis->warnings, error,
                      "%s: `enumerate` has no effect without a cipher, all its bytes, and both "
                      "plaintexts and ciphertexts",
                      analysis->config->name))
        return false;
    if (config->min_rank_bits == RANK_BITS_UNSET)
        return true;
    if (!cpa->known.field)
        return fail_key(analysis, "min_rank_bits", error,
                        "there is no known key to rank; give input.key, or remove this");
    double bits = (double)cpa->attack_count * log2((double)cpa->target.guess_count);
    return config->min_rank_bits < bits ||
           fail_key(analysis, "min_rank_bits", error,
                    "no rank can pass this, since the attacked bytes hold %g bits; lower it", bits);
}

static bool plan_reports(struct cpa *cpa, struct error *error)
{
    struct analysis *analysis = &cpa->base;
    const struct cpa_config *config = &analysis->config->cpa;
    const bool implied =
        config->stop_when_verified == FLAG_TRUE && config->report_every == REPORT_NEVER;
    analysis->may_stop = config->stop_when_verified == FLAG_TRUE && !analysis->may_follow_up;
    return report_log_open(&cpa->convergence, analysis, implied ? REPORT_LOG : config->report_every,
                           cpa->attack_count * CLASSES, error);
}

static bool is_in_a_window(const void *owner, uint64_t sample)
{
    const struct cpa *cpa = owner;
    uint64_t pair[2];
    if (cpa->base.pairs)
        return pair_set_locate(cpa->base.pairs, sample, pair);
    for (size_t i = 0; i < cpa->attack_count; i++) {
        if (range_contains(cpa->attacks[i].window, sample))
            return true;
    }
    return false;
}

bool cpa_open(struct analysis *analysis, struct error *error)
{
    struct cpa *cpa = (struct cpa *)analysis;
    cpa->sign = analysis->config->cpa.polarity == POLARITY_NEGATIVE ? -1 : 1;
    analysis->arrays.covers = is_in_a_window;
    analysis->arrays.owner = cpa;
    if (!target_open(&cpa->target, analysis, error) ||
        !known_key_open(&cpa->known, analysis, &cpa->target, error))
        return false;
    bool ok = cpa_outer(cpa) ? add_inner_attacks(cpa, error)
                             : add_outer_attacks(cpa, error) && check_second_round(cpa, error) &&
                                   check_goals(cpa, error);
    if (!ok || !plan_reports(cpa, error))
        return false;
    const size_t leader_bytes = cpa_leader_bytes(cpa, analysis->arrays.samples);
    cpa->leaders = allocate(leader_bytes, 1, error);
    if (!cpa->leaders)
        return false;
    analysis->fixed_bytes += leader_bytes;
    if (cpa->target.table.values)
        analysis->digest =
            kernels_best()->crc32c(0, cpa->target.table.values, sizeof(double[CLASSES][CLASSES]));
    /* The outer round plans for both, so that a job is never refused between them. */
    analysis->fixed_bytes = cpa_outer(cpa)
                                ? 0
                                : analysis->fixed_bytes * (1 + analysis->may_follow_up) +
                                      enumeration_bytes(analysis->config->cpa.enumerate, 1);
    return true;
}

void cpa_close(struct analysis *analysis)
{
    struct cpa *cpa = (struct cpa *)analysis;
    for (size_t i = 0; i < cpa->attack_count; i++)
        free(cpa->attacks[i].pairs);
    free(cpa->attacks);
    free(cpa->queries);
    kept_guesses_close(&cpa->kept);
    free(cpa->leaders);
    array_close(cpa->derived.values);
    target_close(&cpa->target);
    known_key_close(&cpa->known);
    report_log_free(&cpa->convergence);
    read_scratch_free(&cpa->scratch);
    buffer_free(&cpa->texts);
}
