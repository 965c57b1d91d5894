/* CPA's results, as JSON and as arrays. */
#include <stdio.h>

#include "analyses/cpa/verdict.h"
#include "base/text.h"

#define TOP_GUESSES 5

static json_t *json_hex(bool present, const uint8_t *bytes, size_t count)
{
    char hex[2 * MAX_FIELD_WIDTH + 1];
    hex_encode(bytes, present ? count : 0, hex);
    return present ? json_string(hex) : json_null();
}

static json_t *json_guess(int guess)
{
    return guess == NO_GUESS ? json_null() : json_integer(guess);
}

static json_t *json_count(uint64_t count)
{
    return count ? json_integer((json_int_t)count) : json_null();
}

static json_t *json_peak_r(const struct cpa *cpa, const struct peaks *peaks, int guess)
{
    return guess == NO_GUESS ? json_null() : json_real(reported_r(cpa, peaks->r[guess]));
}

/* In the stored trace, or -1. For the second order, `end` says which of the pair. */
static int64_t peak_sample(const struct cpa *cpa, const struct peaks *peaks, int guess, size_t end)
{
    if (guess == NO_GUESS || !isfinite(peaks->score[guess]))
        return -1;
    uint64_t columns[2] = {peaks->sample[guess]};
    if (cpa->base.pairs)
        pair_set_locate(cpa->base.pairs, peaks->sample[guess], columns);
    return (int64_t)(columns[end] * cpa->base.filter->input->step);
}

static const char *sample_key(const struct cpa *cpa, size_t end)
{
    return !cpa->base.pairs ? "sample" : end ? "sample_b" : "sample_a";
}

static size_t sample_key_count(const struct cpa *cpa)
{
    return cpa->base.pairs ? 2 : 1;
}

static json_t *with_peak_samples(json_t *object, const struct cpa *cpa, const struct peaks *peaks,
                                 int guess)
{
    for (size_t end = 0; end < sample_key_count(cpa); end++) {
        const int64_t sample = peak_sample(cpa, peaks, guess, end);
        json_object_set_new(object, sample_key(cpa, end),
                            sample < 0 ? json_null() : json_integer(sample));
    }
    return object;
}

static int known_guess(const struct cpa *cpa, const struct byte_attack *attack)
{
    return known_key_holds(&cpa->known) ? known_key_part(&cpa->known, &cpa->target, attack->part)
                                        : NO_GUESS;
}

/* Of the right guess where anything says which that is, and otherwise of the best. */
static uint64_t first_from(const struct cpa *cpa, size_t index, const struct solution *solution)
{
    const struct byte_attack *attack = &cpa->attacks[index];
    int guess =
        solution->check == KEY_VERIFIED ? solution->parts[attack->part] : known_guess(cpa, attack);
    return convergence_first_from(&cpa->convergence, index,
                                  guess == NO_GUESS ? winner_of(attack->peaks.score) : guess);
}

static json_t *describe_top(const struct cpa *cpa, const struct peaks *peaks, const int *top)
{
    json_t *list = json_array();
    for (size_t i = 0; i < TOP_GUESSES && top[i] != NO_GUESS; i++) {
        json_t *entry =
            json_pack("{si so sf}", "guess", top[i], "r", json_peak_r(cpa, peaks, top[i]), "lead",
                      lead_of(peaks->score, top[i], top[i + 1]));
        json_array_append_new(list, with_peak_samples(entry, cpa, peaks, top[i]));
    }
    return list;
}

static json_t *describe_byte(const struct cpa *cpa, size_t index, const struct solution *solution)
{
    const struct byte_attack *attack = &cpa->attacks[index];
    const struct peaks *peaks = &attack->peaks;
    const struct prominence prominence = prominence_of(cpa, attack);
    const int winner = winner_of(peaks->score);
    const int known = known_guess(cpa, attack);
    int top[TOP_GUESSES + 1];
    top_guesses(peaks->score, top, COUNT_OF(top));
    json_t *tied = json_array();
    for (int guess = 0; top[0] != winner && guess < CLASSES; guess++) {
        if (is_rival(peaks->score, guess, top[0]))
            json_array_append_new(tied, json_integer(guess));
    }
    /* clang-format off */
    json_t *entry = json_pack("{sI so so sf sf sf sb so so so so so so so}",
        "byte", (json_int_t)attack->byte,
        "guess", json_guess(winner),
        "r", json_peak_r(cpa, peaks, top[0]),
        "lead", lead_of(peaks->score, top[0], top[1]),
        "sigma", prominence.sigma,
        "noise_sigma", prominence.noise_sigma,
        "stands_out", prominence.stands_out,
        "runner_up", json_guess(top[1]),
        "runner_up_r", json_peak_r(cpa, peaks, top[1]),
        "tied", tied,
        "known_guess", json_guess(known),
        "known_rank", known == NO_GUESS
            ? json_null() : json_integer(rank_of(peaks->score, cpa->target.guess_count, known)),
        "first_from", json_count(first_from(cpa, index, solution)),
        "top", describe_top(cpa, peaks, top));
    /* clang-format on */
    return with_peak_samples(entry, cpa, peaks, top[0]);
}

static json_t *describe_bytes(const struct cpa *cpa, const struct solution *solution)
{
    json_t *bytes = json_array();
    for (size_t i = 0; i < cpa->attack_count; i++)
        json_array_append_new(bytes, describe_byte(cpa, i, solution));
    return bytes;
}

/* AES's round keys count from 0, and DES's from 1. */
static json_t *json_round(const struct cpa *cpa)
{
    const struct target *target = &cpa->target;
    const unsigned inwards = cpa_outer(cpa) != NULL;
    if (!target->has_cipher)
        return json_null();
    return json_integer(target->route.from_end ? cipher_rounds(target->route.cipher) - inwards
                                               : target_is_des(target) + inwards);
}

static json_t *describe_second_round(const struct cpa *inner, const struct solution *solution)
{
    if (!inner)
        return json_null();
    return json_pack(
        "{so sI so so}", "round", json_round(inner), "traces_used",
        (json_int_t)inner->base.selection->traces, "guesses",
        json_hex(solution->has_all_parts, solution->parts + OUTER_AES_PARTS, inner->attack_count),
        "bytes", describe_bytes(inner, solution));
}

static json_t *describe_convergence(const struct cpa *cpa, const struct solution *solution)
{
    if (cpa->convergence.every == REPORT_NEVER)
        return json_null();
    uint64_t latest = 0;
    bool all_first = true;
    bool stopped = false;
    for (const struct cpa *round = cpa; round; round = cpa_inner(round)) {
        stopped |= round->base.stopped_early;
        for (size_t i = 0; i < round->attack_count; i++) {
            uint64_t traces = first_from(round, i, solution);
            latest = max_u64(latest, traces);
            all_first &= traces > 0;
        }
    }
    const char *basis = solution->check == KEY_VERIFIED ? "verified"
                        : known_key_holds(&cpa->known)  ? "known"
                                                        : "best";
    return json_pack("{sI so ss sb}", "reports", (json_int_t)cpa->convergence.count, "first_from",
                     json_count(all_first ? latest : 0), "of_key", basis, "stopped_early", stopped);
}

static json_t *describe_attack(const struct cpa *cpa, const struct solution *solution)
{
    const struct cpa_config *config = &cpa->base.config->cpa;
    const struct target *target = &cpa->target;
    const struct judgement judgement = judge(cpa, solution);
    const enum verdict verdict = judgement.verdict;
    const bool known = known_key_holds(&cpa->known);
    const bool checked = solution->check != KEY_UNCHECKED;
    const bool expects = config->expect != EXPECT_NOTHING;
    /* clang-format off */
    return json_pack("{ss ss ss ss ss? so so so so so sI so so so ss? so so so so so}",
        "model", cpa_model_names[config->model],
        "cipher", target_cipher_name(target),
        "polarity", polarity_names[config->polarity],
        "verdict", verdict_names[verdict],
        "doubt", judgement.doubt,
        "round", json_round(cpa),
        "round_key", json_hex(solution->has_round_key, solution->parts, target->width),
        "key", json_hex(solution->has_key, solution->key, cipher_key_bytes(target->route.cipher)),
        "verified", checked ? json_boolean(solution->check == KEY_VERIFIED) : json_null(),
        "reason", explain_missing_key(cpa, solution),
        "enumerated", (json_int_t)solution->enumerated,
        "known_key", json_hex(known, cpa->known.key, known ? cpa->known.field->values->columns : 0),
        "rank_bits", solution->has_rank
            ? json_pack("[ff]", solution->rank_bits[0], solution->rank_bits[1]) : json_null(),
        "ranked_bits", solution->has_rank ? json_real(solution->ranked_bits) : json_null(),
        "expect", expects ? key_expectation_names[config->expect - EXPECT_KEY] : NULL,
        "expect_met", expects ? json_boolean(meets_expectation(cpa, solution, verdict)) : json_null(),
        "min_rank_bits", config->expect == EXPECT_NO_KEY && known
            ? json_real(least_rank_bits(cpa)) : json_null(),
        "convergence", describe_convergence(cpa, solution),
        "bytes", describe_bytes(cpa, solution),
        "second_round", describe_second_round(cpa_inner(cpa), solution));
    /* clang-format on */
}

struct array_name {
    char text[64];
};

static struct array_name name_of(const struct cpa *cpa, const char *array)
{
    struct array_name name;
    snprintf(name.text, sizeof name.text, "%s%s", cpa_outer(cpa) ? "second_round_" : "", array);
    return name;
}

static bool write_peaks(const struct cpa *cpa, struct npz_writer *npz, struct error *error)
{
    const uint64_t shape[] = {cpa->attack_count, cpa->target.guess_count};
    bool ok = npz_begin_array(npz, name_of(cpa, "peak_r").text, VALUE_F64, 2, shape, error);
    for (size_t i = 0; ok && i < shape[0] * shape[1]; i++) {
        const double r = reported_r(cpa, cpa->attacks[i / shape[1]].peaks.r[i % shape[1]]);
        ok = npz_write(npz, &r, 1, error);
    }
    for (size_t end = 0; ok && end < sample_key_count(cpa); end++) {
        char name[32];
        snprintf(name, sizeof name, "peak_%s", sample_key(cpa, end));
        ok = npz_begin_array(npz, name_of(cpa, name).text, VALUE_I64, 2, shape, error);
        for (size_t i = 0; ok && i < shape[0] * shape[1]; i++) {
            const int64_t sample =
                peak_sample(cpa, &cpa->attacks[i / shape[1]].peaks, (int)(i % shape[1]), end);
            ok = npz_write(npz, &sample, 1, error);
        }
    }
    return ok;
}

static bool write_round(const struct cpa *cpa, struct npz_writer *npz, struct error *error)
{
    const uint64_t count = cpa->attack_count;
    int64_t bytes[MAX_ATTACKED_BYTES] = {0};
    int known[MAX_ATTACKED_BYTES] = {0};
    for (size_t i = 0; i < count; i++) {
        bytes[i] = (int64_t)cpa->attacks[i].byte;
        known[i] = known_guess(cpa, &cpa->attacks[i]);
    }
    const struct sample_arrays *curves = &cpa->base.arrays;
    return write_peaks(cpa, npz, error) &&
           npz_begin_array(npz, name_of(cpa, "byte").text, VALUE_I64, 1, &count, error) &&
           npz_write(npz, bytes, count, error) &&
           (cpa->base.pairs ||
            (sample_arrays_write_matrix(curves, (struct range){0, count},
                                        name_of(cpa, "best_r").text, npz, error) &&
             sample_arrays_write_matrix(curves, (struct range){count, 2 * count},
                                        name_of(cpa, "other_r").text, npz, error) &&
             sample_arrays_write_axis(curves, name_of(cpa, "sample").text, npz, error))) &&
           (cpa->convergence.every == REPORT_NEVER ||
            convergence_write(&cpa->convergence, known_key_holds(&cpa->known) ? known : NULL,
                              cpa->target.guess_count, name_of(cpa, "").text, npz, error));
}

bool cpa_conclude(struct analysis *analysis, json_t *result, struct npz_writer *npz,
                  struct error *error)
{
    const struct cpa *cpa = (const struct cpa *)analysis;
    struct solution solution;
    if (!solve(&solution, cpa, error) || !warn_of_unfit_data(cpa, &solution, error))
        return false;
    json_t *description = describe_attack(cpa, &solution);
    bool ok = json_object_update(result, description) == 0 || fail_run(error, "out of memory");
    json_decref(description);
    if (analysis->pairs)
        json_object_set_new(result, "pairs_used", json_integer((json_int_t)analysis->arrays.used));
    return ok && write_round(cpa, npz, error) &&
           (!cpa_inner(cpa) || write_round(cpa_inner(cpa), npz, error));
}
