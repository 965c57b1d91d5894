/* CPA's results: each byte's guesses, the key that they make, and what casts doubt on it. */
#include <inttypes.h>

#include "analyses/cpa/cpa.h"
#include "base/text.h"

static json_t *json_block(const uint8_t block[AES_BLOCK])
{
    char hex[2 * AES_BLOCK + 1];
    hex_encode(block, AES_BLOCK, hex);
    return json_string(hex);
}

static json_t *json_guess(int guess)
{
    return guess == NO_GUESS ? json_null() : json_integer(guess);
}

static json_t *json_peak_r(const struct cpa *cpa, const struct peaks *peaks, int guess)
{
    return guess == NO_GUESS ? json_null() : json_real(reported_r(cpa, peaks->r[guess]));
}

/* The best guess, unless it is tied. */
static int winner_of(const struct peaks *peaks)
{
    int best = best_guess(peaks, NO_GUESS);
    return best != NO_GUESS && rank_of(peaks, best) == 0 ? best : NO_GUESS;
}

static json_t *describe_byte(const struct cpa *cpa, const struct byte_attack *attack, int known)
{
    const struct peaks *peaks = &attack->peaks;
    const int best = best_guess(peaks, NO_GUESS);
    const int winner = winner_of(peaks);
    const int runner_up = best_guess(peaks, best);
    json_t *tied = json_array();
    for (int guess = 0; best != winner && guess < CLASSES; guess++) {
        if (is_rival(peaks, guess, best))
            json_array_append_new(tied, json_integer(guess));
    }
    return json_pack("{sI so so so so so so so so}", "byte", (json_int_t)attack->byte, "guess",
                     json_guess(winner), "r", json_peak_r(cpa, peaks, best), "sample",
                     best == NO_GUESS ? json_null() : json_integer((json_int_t)peaks->sample[best]),
                     "runner_up", json_guess(runner_up), "runner_up_r",
                     json_peak_r(cpa, peaks, runner_up), "tied", tied, "known_guess",
                     json_guess(known), "known_rank",
                     known == NO_GUESS ? json_null() : json_integer(rank_of(peaks, known)));
}

static uint64_t largest_class(const struct cpa *cpa, const struct byte_attack *attack)
{
    const uint64_t *counts = cpa->base.selection->tables[attack->table].counts;
    uint64_t largest = 0;
    for (size_t v = 0; v < CLASSES; v++)
        largest = max_u64(largest, counts[v]);
    return largest;
}

static json_t *explain_undecided(const struct cpa *cpa, const struct byte_attack *attack)
{
    const struct peaks *peaks = &attack->peaks;
    const int best = best_guess(peaks, NO_GUESS);
    if (largest_class(cpa, attack) == cpa->base.selection->traces)
        return json_sprintf("%s byte %zu is the same in every trace; CPA needs texts that vary",
                            cpa->model->field, attack->byte);
    if (best == NO_GUESS)
        return json_sprintf("no sample in the window of byte %zu varies from trace to trace",
                            attack->byte);
    const int rivals = rank_of(peaks, best);
    if (rivals == 1 && peaks->r[best] * peaks->r[best_guess(peaks, best)] < 0)
        return json_sprintf("two guesses for byte %zu tie with opposite signs; set %s.polarity "
                            "to positive or negative",
                            attack->byte, cpa->base.config->name);
    return json_sprintf("%d guesses for byte %zu tie; more traces with varied texts would tell "
                        "them apart",
                        rivals + 1, attack->byte);
}

/* Null if the best guesses make a whole round key; otherwise why they do not. */
static json_t *collect_round_key(const struct cpa *cpa, uint8_t round_key[AES_BLOCK])
{
    for (size_t i = 0; i < cpa->attack_count; i++) {
        int winner = winner_of(&cpa->attacks[i].peaks);
        if (winner == NO_GUESS)
            return explain_undecided(cpa, &cpa->attacks[i]);
        round_key[cpa->attacks[i].byte] = (uint8_t)winner;
    }
    if (cpa->attack_count < AES_BLOCK)
        return json_sprintf("only %zu of the %d bytes were attacked", cpa->attack_count, AES_BLOCK);
    return json_null();
}

static bool describe_key(const struct cpa *cpa, json_t *result, struct error *error)
{
    uint8_t round_key[AES_BLOCK] = {0};
    json_t *reason = collect_round_key(cpa, round_key);
    const bool found = json_is_null(reason);
    struct aes128 aes;
    (cpa->model->round == 0 ? aes128_expand : aes128_expand_from_last)(&aes, round_key);
    enum key_check check = KEY_UNCHECKED;
    bool ok = !found || check_key_on_texts(&cpa->base, &aes, &check, error);
    json_object_set_new(result, "round", json_integer(cpa->model->round));
    json_object_set_new(result, "round_key", found ? json_block(round_key) : json_null());
    json_object_set_new(result, "key", found ? json_block(aes.round_keys[0]) : json_null());
    json_object_set_new(result, "verified",
                        check == KEY_UNCHECKED ? json_null() : json_boolean(check == KEY_VERIFIED));
    json_object_set_new(result, "reason", reason);
    return ok;
}

static void describe_bytes(const struct cpa *cpa, json_t *result)
{
    const bool known = cpa->known.seen && !cpa->known.varies;
    struct aes128 aes;
    aes128_expand(&aes, cpa->known.key);
    json_t *bytes = json_array();
    for (size_t i = 0; i < cpa->attack_count; i++) {
        const struct byte_attack *attack = &cpa->attacks[i];
        int truth = known ? aes.round_keys[cpa->model->round][attack->byte] : NO_GUESS;
        json_array_append_new(bytes, describe_byte(cpa, attack, truth));
    }
    json_object_set_new(result, "known_key", known ? json_block(cpa->known.key) : json_null());
    json_object_set_new(result, "bytes", bytes);
}

/* Random bytes put a fifth of the traces, and more than eight, in one class next to never. */
static bool warn_of_dominant_text(const struct cpa *cpa, struct error *error)
{
    const uint64_t traces = cpa->base.selection->traces;
    uint64_t repeats = traces;
    for (size_t i = 0; i < cpa->attack_count; i++)
        repeats = min_u64(repeats, largest_class(cpa, &cpa->attacks[i]));
    if (repeats <= max_u64(traces / 5, 8) || repeats == traces)
        return true;
    return warnings_add(cpa->base.warnings, error,
                        "%s: one %s dominates, in about %.0f%% of the traces, as in a "
                        "fixed-against-random capture; keep the random ones with "
                        "`where = group == 1`",
                        cpa->base.config->name, cpa->model->field,
                        100.0 * (double)repeats / (double)traces);
}

static bool warn_of_mixed_keys(const struct cpa *cpa, struct error *error)
{
    return !cpa->known.varies ||
           warnings_add(cpa->base.warnings, error,
                        "%s: the traces hold different keys (traces %" PRIu64 " and %" PRIu64
                        " differ), but CPA looks for one; select its traces with `where` or "
                        "input.traces",
                        cpa->base.config->name, cpa->known.first_trace, cpa->known.other_trace);
}

static bool write_peaks(const struct cpa *cpa, struct npz_writer *npz, struct error *error)
{
    double r[AES_BLOCK][CLASSES];
    int64_t samples[AES_BLOCK][CLASSES];
    int64_t bytes[AES_BLOCK];
    for (size_t i = 0; i < cpa->attack_count; i++) {
        const struct peaks *peaks = &cpa->attacks[i].peaks;
        bytes[i] = (int64_t)cpa->attacks[i].byte;
        for (size_t guess = 0; guess < CLASSES; guess++) {
            r[i][guess] = reported_r(cpa, peaks->r[guess]);
            samples[i][guess] = isfinite(peaks->score[guess]) ? (int64_t)peaks->sample[guess] : -1;
        }
    }
    const uint64_t shape[] = {cpa->attack_count, CLASSES};
    return npz_begin_array(npz, "peak_r", VALUE_F64, 2, shape, error) &&
           npz_write(npz, r, shape[0] * CLASSES, error) &&
           npz_begin_array(npz, "peak_sample", VALUE_I64, 2, shape, error) &&
           npz_write(npz, samples, shape[0] * CLASSES, error) &&
           npz_begin_array(npz, "byte", VALUE_I64, 1, shape, error) &&
           npz_write(npz, bytes, shape[0], error);
}

bool cpa_conclude(struct analysis *analysis, json_t *result, struct npz_writer *npz,
                  struct error *error)
{
    const struct cpa *cpa = (const struct cpa *)analysis;
    const struct cpa_config *config = &analysis->config->cpa;
    json_object_set_new(result, "model", json_string(cpa_model_names[config->model]));
    json_object_set_new(result, "cipher", json_string(cipher_names[config->cipher]));
    json_object_set_new(result, "polarity", json_string(polarity_names[config->polarity]));
    if (!describe_key(cpa, result, error))
        return false;
    describe_bytes(cpa, result);
    return warn_of_dominant_text(cpa, error) && warn_of_mixed_keys(cpa, error) &&
           write_peaks(cpa, npz, error) &&
           sample_arrays_write_matrix(&analysis->arrays, "best_r", npz, error);
}
