#include "analyses/cpa/verdict.h"
#include "analyses/normal.h"

#include <inttypes.h>

#define FALSE_ALARMS 0.001 /* the chance that noise gets any of the bytes above the noise level */
#define LEAST_LEAD_SIGMA 2
#define LEAST_LEAD_RATIO 1.1 /* ghost peaks come in crowds, however many traces sharpen them */
#define FEWEST_TRACES 10
#define FEWEST_TRACES_TO_CLEAR 100
#define BITS_BEYOND_CHANCE 32 /* fewer may all rank first by luck */

const char *const verdict_names[] = {"verified", "confirmed", "candidate", "no-key", "undecided"};

/* Fisher: for independent data, atanh(r) is near normal with variance 1 / (n - 3). */
static double sigma_of(double r, double traces)
{
    return traces > 3 ? atanh(fmin(fmax(r, 0), 1 - 1e-15)) * sqrt(traces - 3) : 0;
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

/* Some models tie a guess with one of the opposite sign whatever the data. Other ties are the
 * data's. */
static bool is_undecidable(const struct peaks *peaks)
{
    int top[2];
    top_guesses(peaks->score, top, COUNT_OF(top));
    const int rivals = top[0] == NO_GUESS ? CLASSES : rank_of(peaks->score, CLASSES, top[0]);
    return rivals > 1 || (rivals == 1 && peaks->r[top[0]] * peaks->r[top[1]] >= 0);
}

static struct tally tally_rounds(const struct cpa *outer)
{
    struct tally tally = {0};
    for (const struct cpa *cpa = outer; cpa; cpa = cpa_inner(cpa)) {
        for (size_t i = 0; i < cpa->attack_count; i++) {
            const struct byte_attack *attack = &cpa->attacks[i];
            const struct prominence prominence = prominence_of(cpa, attack);
            tally.bytes++;
            tally.undecidable += is_undecidable(&attack->peaks);
            tally.above_noise += prominence.above_noise;
            tally.standing_out += prominence.stands_out;
            tally.known_first += known_key_holds(&cpa->known) &&
                                 winner_of(attack->peaks.score) ==
                                     known_key_part(&cpa->known, &cpa->target, attack->part);
        }
    }
    return tally;
}

static double attacked_bits(const struct cpa *cpa)
{
    return (double)cpa->attack_count * log2((double)cpa->target.guess_count);
}

/* How many traces share one text, or 0. Random bytes put a fifth of the traces, and more than
 * eight, in one class next to never. */
static uint64_t dominant_text_traces(const struct cpa *cpa)
{
    const uint64_t traces = cpa->base.selection->traces;
    uint64_t repeats = traces;
    for (size_t i = 0; i < cpa->attack_count; i++)
        repeats = min_u64(repeats, cpa_largest_class(cpa, &cpa->attacks[i]));
    return repeats > max_u64(traces / 5, 8) ? repeats : 0;
}

/* Finding nothing clears a device only if the attack had a fair chance. NULL if it had. */
static const char *find_handicap(const struct cpa *cpa, const struct solution *solution)
{
    if (cpa->base.selection->traces < FEWEST_TRACES_TO_CLEAR)
        return "there are under 100 traces";
    if (cpa->base.arrays.dropped)
        return "samples were left out for NaN or infinite values";
    if (dominant_text_traces(cpa))
        return "one text dominates";
    return solution->known_key_refuted ? "the known key does not fit the stored texts" : NULL;
}

static bool another_key_stands_out(const struct tally *tally, const struct solution *solution)
{
    return tally->standing_out == tally->bytes && tally->known_first < tally->bytes &&
           solution->check != KEY_WRONG;
}

static struct judgement undecided(const char *doubt)
{
    return (struct judgement){VERDICT_UNDECIDED, doubt};
}

struct judgement judge(const struct cpa *cpa, const struct solution *solution)
{
    if (solution->check == KEY_VERIFIED)
        return (struct judgement){VERDICT_VERIFIED, NULL};
    const struct tally tally = tally_rounds(cpa);
    const bool is_known = known_key_holds(&cpa->known);
    if (cpa->base.selection->traces < FEWEST_TRACES)
        return undecided("there are under 10 traces");
    if (cpa->known.varies)
        return undecided("the traces hold different keys");
    if (tally.undecidable > 0)
        return undecided("a byte has tied guesses or no correlation at all");
    if (tally.known_first == tally.bytes)
        return attacked_bits(cpa) >= BITS_BEYOND_CHANCE || tally.above_noise == tally.bytes
                   ? (struct judgement){VERDICT_CONFIRMED, NULL}
                   : undecided("the known key ranks first, but may do so by chance");
    if (another_key_stands_out(&tally, solution))
        return is_known ? undecided("another key than the known one stands out in every byte")
                        : (struct judgement){VERDICT_CANDIDATE, NULL};
    if (!is_known && tally.standing_out == tally.bytes)
        return undecided("every byte stands out, yet the key does not fit the texts; check cipher "
                         "and input.direction");
    /* With no known key, nothing tells a leaking byte from a ghost peak. */
    if (!is_known && tally.above_noise > 0)
        return undecided("there are peaks above the noise, and nothing says which are right");
    const char *handicap = find_handicap(cpa, solution);
    return handicap ? undecided(handicap) : (struct judgement){VERDICT_NO_KEY, NULL};
}

double least_rank_bits(const struct cpa *cpa)
{
    const double given = cpa->base.config->cpa.min_rank_bits;
    return given == RANK_BITS_UNSET ? attacked_bits(cpa) / 2 : given;
}

bool meets_expectation(const struct cpa *cpa, const struct solution *solution, enum verdict verdict)
{
    if (cpa->base.config->cpa.expect == EXPECT_KEY)
        return verdict == VERDICT_VERIFIED || verdict == VERDICT_CONFIRMED;
    /* Both rounds are ranked only once the outer round key has fallen. */
    return verdict == VERDICT_NO_KEY && !solution->ranks_both_rounds &&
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
    if (cpa->base.pairs && target_has_inner_round(&cpa->target))
        return json_string("a second-order attack gives only the outer round key of this cipher");
    if (!cpa->target.has_cipher)
        return json_string("with cipher = none, the best guesses are all there is");
    return json_string(solution->check == KEY_WRONG
                           ? "no value of the eight missing bits fits the stored texts"
                           : "the eight missing bits take a plaintext and its ciphertext");
}

static bool warn_of_dominant_text(const struct cpa *cpa, struct error *error)
{
    const uint64_t traces = cpa->base.selection->traces;
    const uint64_t repeats = dominant_text_traces(cpa);
    if (repeats == 0 || repeats == traces)
        return true;
    return warnings_add(
        cpa->base.warnings, error,
        "%s: one %s dominates, in about %.0f%% of the traces, as in a "
        "fixed-against-random capture; keep the random ones with %s",
        cpa->base.config->name, cpa->classes->name, 100.0 * (double)repeats / (double)traces,
        trace_set_field(cpa->base.input->set, "group") ? "`where = group == 1`" : "`where`");
}

static bool warn_of_doubtful_key(const struct cpa *cpa, const struct solution *solution,
                                 struct error *error)
{
    const struct tally tally = tally_rounds(cpa);
    const char *doubt = solution->known_key_refuted ? "it does not fit the stored texts"
                        : known_key_holds(&cpa->known) && another_key_stands_out(&tally, solution)
                            ? "another key stands out in every byte"
                            : NULL;
    return !doubt || warnings_add(cpa->base.warnings, error,
                                  "%s: the known key is in doubt, since %s; check input.key, the "
                                  "text fields and `cipher`",
                                  cpa->base.config->name, doubt);
}

bool warn_of_unfit_data(const struct cpa *cpa, const struct solution *solution, struct error *error)
{
    return warn_of_dominant_text(cpa, error) && warn_of_doubtful_key(cpa, solution, error) &&
           (!cpa->known.varies ||
            warnings_add(cpa->base.warnings, error,
                         "%s: the traces hold different keys (traces %" PRIu64 " and %" PRIu64
                         " differ), but CPA looks for one; select its traces with `where` or "
                         "input.traces",
                         cpa->base.config->name, cpa->known.first_trace, cpa->known.other_trace));
}
