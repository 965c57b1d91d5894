#include "analyses/cpa/verdict.h"

#include <inttypes.h>

#define FALSE_ALARMS 0.001 /* the chance that noise gets any of the bytes above the noise level */
#define LEAST_LEAD_SIGMA 2
#define LEAST_LEAD_RATIO 1.1 /* ghost peaks come in crowds, however many traces sharpen them */
#define FEWEST_TRACES 10

const char *const verdict_names[] = {"verified", "confirmed", "candidate", "no-key", "undecided"};

/* Fisher: for independent data, atanh(r) is near normal with variance 1 / (n - 3). */
static double sigma_of(double r, double traces)
{
    return traces > 3 ? atanh(fmin(fmax(r, 0), 1 - 1e-15)) * sqrt(traces - 3) : 0;
}

/* The z that |Z| passes with this chance. */
static double normal_threshold(double chance)
{
    double low = 0;
    double high = 40;
    while (high - low > 1e-9) {
        double middle = (low + high) / 2;
        *(erfc(middle / sqrt(2)) > chance ? &low : &high) = middle;
    }
    return high;
}

struct prominence prominence_of(const struct cpa *cpa, const struct byte_attack *attack)
{
    const double traces = (double)cpa->base.selection->traces;
    const double trials = (double)(cpa->attack_count * cpa->target.guess_count) *
                          (double)range_length(attack->window);
    int top[2];
    top_guesses(attack->peaks.score, top, COUNT_OF(top));
    const double best = top[0] == NO_GUESS ? 0 : attack->peaks.score[top[0]];
    const double next = top[1] == NO_GUESS ? best : attack->peaks.score[top[1]];
    struct prominence prominence = {.sigma = sigma_of(best, traces),
                                    .noise_sigma = normal_threshold(FALSE_ALARMS / trials)};
    prominence.above_noise = prominence.sigma > prominence.noise_sigma;
    prominence.stands_out = prominence.above_noise && best > LEAST_LEAD_RATIO * next &&
                            prominence.sigma - sigma_of(next, traces) > LEAST_LEAD_SIGMA;
    return prominence;
}

struct tally {
    size_t bytes, undecidable, above_noise, standing_out, known_first;
};

/* Some models tie a guess with one other whatever the data. More ties than that are the data's. */
static void tally_round(struct tally *tally, const struct cpa *cpa)
{
    for (size_t i = 0; i < cpa->attack_count; i++) {
        const struct byte_attack *attack = &cpa->attacks[i];
        const double *scores = attack->peaks.score;
        const struct prominence prominence = prominence_of(cpa, attack);
        const int best = best_guess(scores);
        tally->bytes++;
        tally->undecidable += best == NO_GUESS || rank_of(scores, CLASSES, best) > 1;
        tally->above_noise += prominence.above_noise;
        tally->standing_out += prominence.stands_out;
        tally->known_first +=
            known_key_holds(&cpa->known) &&
            winner_of(scores) == known_key_part(&cpa->known, &cpa->target, attack->part);
    }
}

enum verdict judge(const struct cpa *cpa, const struct solution *solution)
{
    if (solution->check == KEY_VERIFIED)
        return VERDICT_VERIFIED;
    struct tally tally = {0};
    tally_round(&tally, cpa);
    if (cpa_inner(cpa))
        tally_round(&tally, cpa_inner(cpa));
    if (tally.undecidable > 0 || cpa->known.varies || cpa->base.selection->traces < FEWEST_TRACES)
        return VERDICT_UNDECIDED;
    if (known_key_holds(&cpa->known))
        return tally.known_first == tally.bytes ? VERDICT_CONFIRMED : VERDICT_NO_KEY;
    if (tally.standing_out == tally.bytes && solution->check != KEY_WRONG)
        return VERDICT_CANDIDATE;
    /* With no known key, nothing tells a leaking byte from a ghost peak. */
    return tally.above_noise > 0 ? VERDICT_UNDECIDED : VERDICT_NO_KEY;
}

double least_rank_bits(const struct cpa *cpa)
{
    const double given = cpa->base.config->cpa.min_rank_bits;
    const double attacked = (double)cpa->attack_count * log2((double)cpa->target.guess_count);
    return given == RANK_BITS_UNSET ? attacked / 2 : given;
}

bool meets_expectation(const struct cpa *cpa, const struct solution *solution, enum verdict verdict)
{
    if (cpa->base.config->cpa.expect == EXPECT_KEY)
        return verdict == VERDICT_VERIFIED || verdict == VERDICT_CONFIRMED;
    return verdict == VERDICT_NO_KEY &&
           (!solution->has_rank || solution->rank_bits[0] > least_rank_bits(cpa));
}

static json_t *explain_undecided(const struct cpa *cpa, const struct byte_attack *attack)
{
    const struct peaks *peaks = &attack->peaks;
    const char *round = cpa_outer(cpa) ? " of the second round" : "";
    int top[2];
    top_guesses(peaks->score, top, COUNT_OF(top));
    if (cpa_largest_class(cpa, attack) == cpa->base.selection->traces)
        return json_sprintf("%s byte %zu%s is the same in every trace; CPA needs texts that vary",
                            cpa->classes->name, attack->byte, round);
    if (top[0] == NO_GUESS)
        return json_sprintf(
            "no finite sample in the window of byte %zu%s varies from trace to trace", attack->byte,
            round);
    const int rivals = rank_of(peaks->score, CLASSES, top[0]);
    if (rivals == 1 && peaks->r[top[0]] * peaks->r[top[1]] < 0)
        return json_sprintf("two guesses for byte %zu%s tie with opposite signs; set %s.polarity "
                            "to positive or negative",
                            attack->byte, round, cpa->base.config->name);
    return json_sprintf("%d guesses for byte %zu%s tie; more traces with varied texts would tell "
                        "them apart",
                        rivals + 1, attack->byte, round);
}

json_t *explain_missing_key(const struct cpa *cpa, const struct solution *solution)
{
    if (solution->has_key)
        return json_null();
    const struct cpa *last = cpa_inner(cpa) ? cpa_inner(cpa) : cpa;
    for (size_t i = 0; i < last->attack_count; i++) {
        if (winner_of(last->attacks[i].peaks.score) == NO_GUESS)
            return explain_undecided(last, &last->attacks[i]);
    }
    if (cpa->attack_count < cpa->target.width)
        return json_sprintf("only %zu of the %zu bytes were attacked", cpa->attack_count,
                            cpa->target.width);
    if (!cpa->target.has_cipher)
        return json_string("with cipher = none, the best guesses are all there is");
    return json_string(solution->check == KEY_WRONG
                           ? "no value of the eight missing bits fits the stored texts"
                           : "the eight missing bits take a plaintext and its ciphertext");
}

/* Random bytes put a fifth of the traces, and more than eight, in one class next to never. */
static bool warn_of_dominant_text(const struct cpa *cpa, struct error *error)
{
    const uint64_t traces = cpa->base.selection->traces;
    uint64_t repeats = traces;
    for (size_t i = 0; i < cpa->attack_count; i++)
        repeats = min_u64(repeats, cpa_largest_class(cpa, &cpa->attacks[i]));
    if (repeats <= max_u64(traces / 5, 8) || repeats == traces)
        return true;
    return warnings_add(
        cpa->base.warnings, error,
        "%s: one %s dominates, in about %.0f%% of the traces, as in a "
        "fixed-against-random capture; keep the random ones with %s",
        cpa->base.config->name, cpa->classes->name, 100.0 * (double)repeats / (double)traces,
        trace_set_field(cpa->base.input->set, "group") ? "`where = group == 1`" : "`where`");
}

bool warn_of_unfit_traces(const struct cpa *cpa, struct error *error)
{
    return warn_of_dominant_text(cpa, error) &&
           (!cpa->known.varies ||
            warnings_add(cpa->base.warnings, error,
                         "%s: the traces hold different keys (traces %" PRIu64 " and %" PRIu64
                         " differ), but CPA looks for one; select its traces with `where` or "
                         "input.traces",
                         cpa->base.config->name, cpa->known.first_trace, cpa->known.other_trace));
}
