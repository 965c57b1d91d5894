#include "analyses/cpa/standings.h"

#include "base/text.h"

static void append(json_t *standings, const char *list, json_t *value)
{
    json_array_append_new(json_object_get(standings, list), value);
}

/* Four decimals are plenty for a chart, and keep the progress file small. */
static json_t *json_rounded(double value)
{
    return json_finite(round(value * 1e4) / 1e4);
}

void standings_show(const struct cpa *cpa)
{
    const struct analysis *base = &cpa->base;
    if (!base->monitor->show_standings)
        return;
    const bool known = known_key_holds(&cpa->known);
    const struct range panel = range_overlap(base->selection->sums->panel, base->arrays.samples);
    json_t *standings = json_pack(
        "{sI so si s[] s[] s[] s[] so}", "traces", (json_int_t)base->selection->traces, "samples",
        base->pairs ? json_null() : json_range(input_stored_range(base->input, panel)), "round",
        cpa_outer(cpa) ? 2 : 1, "byte", "guess", "score", "lead", "known_rank",
        known ? json_array() : json_null());
    for (size_t i = 0; i < cpa->attack_count; i++) {
        const struct byte_attack *attack = &cpa->attacks[i];
        const double *scores = attack->peaks_so_far.score;
        int top[2];
        top_guesses(scores, top, COUNT_OF(top));
        const int winner = winner_of(scores);
        append(standings, "byte", json_integer((json_int_t)attack->byte));
        append(standings, "guess", winner == NO_GUESS ? json_null() : json_integer(winner));
        append(standings, "score", json_rounded(top[0] == NO_GUESS ? NAN : scores[top[0]]));
        append(standings, "lead", json_rounded(lead_of(scores, top[0], top[1])));
        if (known)
            append(standings, "known_rank",
                   json_integer(rank_of(scores, cpa->target.guess_count,
                                        known_key_part(&cpa->known, &cpa->target, attack->part))));
    }
    base->monitor->show_standings(base->config->name, standings);
    json_decref(standings);
}
