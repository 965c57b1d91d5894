#include "analyses/cpa/solution.h"

#include <stdlib.h>
#include <string.h>

#define LEAST_UNEXPLAINED 1e-12 /* of a sample's variance: keeps r = 1 finite */

/* With Gaussian noise, a guess that explains r^2 of a sample's variance has the likelihood
 * (1 - r^2)^(-n/2). Ties get the very same value, so that they stay ties. */
static void fill_likelihoods(const struct cpa *cpa, double (*likelihoods)[MAX_GUESSES])
{
    const double traces = (double)cpa->base.selection->traces;
    for (size_t i = 0; i < cpa->attack_count; i++) {
        const double *scores = cpa->attacks[i].peaks.score;
        int order[CLASSES];
        top_guesses(scores, order, CLASSES);
        for (size_t guess = 0; guess < MAX_GUESSES; guess++)
            likelihoods[i][guess] = 0; /* no r is no evidence */
        for (size_t place = 0, lead = 0; place < CLASSES && order[place] != NO_GUESS; place++) {
            if (!is_rival(scores, order[place], order[lead]))
                lead = place;
            double r = fmax(scores[order[lead]], 0);
            likelihoods[i][order[place]] = -traces / 2 * log(fmax(1 - r * r, LEAST_UNEXPLAINED));
        }
    }
}

static bool some_byte_has_scores(const struct cpa *cpa)
{
    for (size_t i = 0; i < cpa->attack_count; i++) {
        if (best_guess(cpa->attacks[i].peaks.score) != NO_GUESS)
            return true;
    }
    return false;
}

/* The inner round's scores hold only for the outer key that they were taken under. */
static bool enumerate(struct solution *solution, const struct cpa *cpa,
                      const struct text_pairs *pairs, struct error *error)
{
    const struct cpa *last = cpa_inner(cpa) ? cpa_inner(cpa) : cpa;
    const struct key_route route = cpa->target.route;
    const size_t fixed = last == cpa ? 0 : cpa->attack_count;
    const uint64_t limit = cpa->base.config->cpa.enumerate;
    if (limit == 0 || fixed + last->attack_count < route_part_count(route) ||
        !some_byte_has_scores(last))
        return true;

    double of[MAX_KEY_PARTS][MAX_GUESSES];
    for (size_t part = 0; part < fixed; part++) {
        for (size_t guess = 0; guess < MAX_GUESSES; guess++)
            of[part][guess] = guess == solution->parts[part] ? 0 : -INFINITY;
    }
    fill_likelihoods(last, of + fixed);
    const struct likelihoods likelihoods = {route_part_count(route), cpa->target.guess_count,
                                            (const double(*)[MAX_GUESSES])of};
    struct enumeration outcome;
    if (!enumerate_keys(route, &likelihoods, pairs, limit, cpa->base.pool, cpa->base.monitor,
                        &outcome, error))
        return false;
    solution->enumerated = outcome.tried;
    if (outcome.found) {
        memcpy(solution->parts, outcome.parts, route_part_count(route));
        memcpy(solution->key, outcome.key, sizeof solution->key);
        solution->has_round_key = solution->has_all_parts = solution->has_key = true;
        solution->check = KEY_VERIFIED;
    }
    return true;
}

static bool find_key(struct solution *solution, const struct cpa *cpa, struct error *error)
{
    const struct target *target = &cpa->target;
    const struct cpa *inner = cpa_inner(cpa);
    solution->has_round_key =
        cpa_winners(cpa, false, solution->parts) && cpa->attack_count == target->width;
    solution->has_all_parts =
        solution->has_round_key &&
        (inner ? cpa_winners(inner, false, solution->parts) : !target_has_inner_round(target));
    if (!target->has_cipher)
        return true;
    solution->has_key = solution->has_all_parts && !target_is_des(target);
    if (solution->has_key)
        key_of_parts(target->route, solution->parts, 0, solution->key);

    struct text_pairs pairs;
    if (!read_text_pairs(&cpa->base, target, &pairs, error))
        return false;
    solution->known_key_refuted = known_key_is_refuted(&cpa->known, target, &pairs);
    uint8_t key[MAX_KEY_BYTES];
    if (solution->has_all_parts && parts_fit_pairs(target->route, solution->parts, &pairs, key)) {
        memcpy(solution->key, key, sizeof key);
        solution->has_key = true;
        solution->check = KEY_VERIFIED;
        return true;
    }
    if (!pairs_can_refute(&pairs))
        return !has_text_pairs(&cpa->base, target) || !solution->has_all_parts ||
               warnings_add(cpa->base.warnings, error,
                            "%s: the stored plaintexts or ciphertexts are all zero, so the key "
                            "cannot be checked",
                            cpa->base.config->name);
    if (solution->has_all_parts)
        solution->check = KEY_WRONG;
    return enumerate(solution, cpa, &pairs, error);
}

static bool add_truth(const struct cpa *cpa, uint8_t *truth, double (*of)[MAX_GUESSES])
{
    bool all_first = true;
    fill_likelihoods(cpa, of);
    for (size_t i = 0; i < cpa->attack_count; i++) {
        truth[i] = (uint8_t)known_key_part(&cpa->known, &cpa->target, cpa->attacks[i].part);
        all_first &= winner_of(cpa->attacks[i].peaks.score) == truth[i];
    }
    return all_first;
}

/* Under a wrong outer key the inner round's scores are noise, and would flatter the device. */
static bool rank_known_key(struct solution *solution, const struct cpa *cpa, struct error *error)
{
    const struct cpa *inner = cpa_inner(cpa);
    size_t count = cpa->attack_count;
    uint8_t truth[MAX_ATTACKED_BYTES];
    double(*of)[MAX_GUESSES] = allocate(MAX_ATTACKED_BYTES, sizeof *of, error);
    if (!of)
        return false;
    solution->ranks_both_rounds = add_truth(cpa, truth, of) && inner;
    if (solution->ranks_both_rounds) {
        add_truth(inner, truth + count, of + count);
        count += inner->attack_count;
    }
    const struct likelihoods likelihoods = {count, cpa->target.guess_count,
                                            (const double(*)[MAX_GUESSES])of};
    solution->ranked_bits = (double)count * log2((double)cpa->target.guess_count);
    solution->has_rank = rank_bounds(&likelihoods, truth, solution->rank_bits, error);
    free(of);
    return solution->has_rank;
}

bool solve(struct solution *solution, const struct cpa *cpa, struct error *error)
{
    *solution = (struct solution){0};
    return find_key(solution, cpa, error) &&
           (!known_key_holds(&cpa->known) || rank_known_key(solution, cpa, error));
}
