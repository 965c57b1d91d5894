/* CPA's part in the pass: peaks at each report point, and each panel's peaks and curves. */
#include <string.h>

#include "analyses/cpa/cpa.h"
#include "analyses/cpa/standings.h"
#include "traces/field.h"

bool cpa_winners(const struct cpa *cpa, bool so_far, uint8_t *parts)
{
    for (size_t i = 0; i < cpa->attack_count; i++) {
        const struct byte_attack *attack = &cpa->attacks[i];
        int winner = winner_of(so_far ? attack->peaks_so_far.score : attack->peaks.score);
        if (winner == NO_GUESS)
            return false;
        parts[attack->part] = (uint8_t)winner;
    }
    return true;
}

uint64_t cpa_largest_class(const struct cpa *cpa, const struct byte_attack *attack)
{
    const uint64_t *counts = cpa->base.selection->tables[attack->table].counts;
    uint64_t largest = 0;
    for (size_t v = 0; v < CLASSES; v++)
        largest = max_u64(largest, counts[v]);
    return largest;
}

static void begin_cpa_panel(struct analysis *analysis)
{
    struct cpa *cpa = (struct cpa *)analysis;
    for (size_t i = 0; i < cpa->attack_count && cpa->attacks[i].pairs; i++)
        memset(cpa->attacks[i].pairs, 0, sizeof *cpa->attacks[i].pairs);
}

static bool count_pairs(struct cpa *cpa, struct range rows, const struct row_list *selected,
                        struct error *error)
{
    const size_t width = cpa->classes->values->columns;
    if (!buffer_reserve(&cpa->texts, range_length(rows) * width, error) ||
        !field_read_bytes(cpa->classes, rows, cpa->texts.data, &cpa->scratch, error))
        return false;
    for (size_t i = 0; i < cpa->attack_count; i++) {
        const struct byte_attack *attack = &cpa->attacks[i];
        for (size_t j = 0; j < selected->count; j++) {
            const uint8_t *text = (const uint8_t *)cpa->texts.data + selected->rows[j] * width;
            attack->pairs->of[text[attack->byte]][text[attack->partner]]++;
        }
    }
    return true;
}

static bool observe_fields(struct analysis *analysis, struct range rows,
                           const struct row_list *selected, struct error *error)
{
    struct cpa *cpa = (struct cpa *)analysis;
    return known_key_observe(&cpa->known, rows, selected, error) &&
           (!cpa->attacks[0].pairs || count_pairs(cpa, rows, selected, error));
}

static bool make_terms(void *context, size_t index, unsigned worker, struct error *error)
{
    (void)worker, (void)error;
    struct cpa *cpa = context;
    struct byte_attack *attack = &cpa->attacks[index];
    const struct terms_request request = {
        .predictor = &attack->predictor,
        .tables = &cpa->base.selection->tables[attack->table],
        .pairs = attack->pairs,
        .guess_count = cpa->target.guess_count,
        .sign = cpa->base.input->set->scale < 0 ? -cpa->sign : cpa->sign,
    };
    make_model_terms(&request, attack->tables, &attack->terms);
    attack->terms.either_sign = cpa->base.config->cpa.polarity == POLARITY_BOTH;
    return true;
}

static struct class_query query_of(const struct cpa *cpa, size_t index, struct peaks *peaks,
                                   bool with_curves)
{
    const struct byte_attack *attack = &cpa->attacks[index];
    const struct sample_arrays *arrays = &cpa->base.arrays;
    return (struct class_query){
        .table = attack->table,
        .window = attack->window,
        .model = &attack->terms,
        .peaks = peaks,
        .curve = with_curves ? sample_arrays_row(arrays, index) : NULL,
        .others = with_curves ? sample_arrays_row(arrays, cpa->attack_count + index) : NULL,
    };
}

enum occasion {
    AT_REPORT,
    AT_PANEL_END,
    ON_REVISIT, /* which is for the curves alone */
};

/* A report point has peaks of its own, while the final ones grow from panel to panel. */
static bool search_peaks(struct cpa *cpa, enum occasion occasion, struct error *error)
{
    const struct selection *selection = cpa->base.selection;
    for (size_t i = 0; i < cpa->attack_count; i++) {
        struct byte_attack *attack = &cpa->attacks[i];
        peaks_reset(&attack->peaks_so_far);
        cpa->queries[i] =
            query_of(cpa, i, occasion == AT_PANEL_END ? &attack->peaks : &attack->peaks_so_far,
                     occasion != AT_REPORT && !cpa->base.pairs);
    }
    if (occasion == AT_PANEL_END)
        kept_guesses_ask(cpa, selection->sums->panel);
    return pool_run(cpa->base.pool, cpa->attack_count, make_terms, cpa, error) &&
           selection->sums->ops->find_peaks(selection->sums, cpa->queries, cpa->attack_count,
                                            error);
}

static bool glance_at_cpa(struct analysis *analysis, struct error *error)
{
    if (!search_peaks((struct cpa *)analysis, AT_REPORT, error))
        return false;
    standings_show((struct cpa *)analysis);
    return true;
}

static bool find_peaks(struct cpa *cpa, enum occasion occasion, struct error *error)
{
    const struct selection *selection = cpa->base.selection;
    if (!search_peaks(cpa, occasion, error))
        return false;
    const bool records = cpa->convergence.every != REPORT_NEVER && occasion != ON_REVISIT;
    for (size_t i = 0; records && i < cpa->attack_count; i++)
        report_log_record(&cpa->convergence, selection->traces, i * CLASSES,
                          cpa->queries[i].peaks->score, CLASSES);
    return true;
}

static uint64_t next_cpa_report(const struct analysis *analysis, uint64_t traces)
{
    return next_report_point(((const struct cpa *)analysis)->convergence.every, traces);
}

static bool report_cpa(struct analysis *analysis, struct error *error)
{
    struct cpa *cpa = (struct cpa *)analysis;
    if (!find_peaks(cpa, AT_REPORT, error))
        return false;
    standings_show(cpa);
    uint8_t parts[MAX_KEY_PARTS];
    uint8_t key[MAX_KEY_BYTES];
    struct text_pairs pairs;
    analysis->satisfied = false;
    if (!analysis->may_stop || !cpa_winners(cpa, true, parts) ||
        (cpa_outer(cpa) && !cpa_winners(cpa_outer(cpa), false, parts)))
        return true;
    if (!read_text_pairs(analysis, &cpa->target, &pairs, error))
        return false;
    analysis->satisfied = parts_fit_pairs(cpa->target.route, parts, &pairs, key);
    return true;
}

static bool trace_leaders(struct cpa *cpa, struct range samples, struct error *error)
{
    struct sums *sums = cpa->base.selection->sums;
    size_t count = 0;
    for (size_t i = 0; i < cpa->attack_count; i++) {
        struct byte_attack *attack = &cpa->attacks[i];
        int leader = best_guess(attack->peaks.score);
        /* With no leader yet, the curve is all zeros for any guess. */
        bool matters =
            leader != NO_GUESS && !range_is_empty(range_overlap(attack->window, sums->panel));
        cpa_note_leader(cpa, samples, i, NO_GUESS);
        if (!matters)
            continue;
        cpa_note_leader(cpa, range_overlap(attack->window, samples), i, leader);
        struct class_query *query = &cpa->queries[count++];
        *query = query_of(cpa, i, NULL, true);
        query->guess = (size_t)leader;
        query->predictions = attack->predictions;
        predictor_of_guess(&attack->predictor, query->guess, attack->predictions);
    }
    if (!sums->ops->trace_guesses(sums, cpa->queries, count, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < range_length(sums->panel); j++) {
            cpa->queries[i].curve[j] = reported_r(cpa, cpa->queries[i].curve[j]);
            cpa->queries[i].others[j] = fabs(reported_r(cpa, cpa->queries[i].others[j]));
        }
    }
    return true;
}

static bool finish_cpa_panel(struct analysis *analysis, struct range samples, bool again,
                             struct error *error)
{
    struct cpa *cpa = (struct cpa *)analysis;
    return find_peaks(cpa, again ? ON_REVISIT : AT_PANEL_END, error) &&
           trace_leaders(cpa, samples, error) &&
           (samples.end < analysis->arrays.samples.end || kept_guesses_mend_curves(cpa, error));
}

/* A panel's curves are those of the guesses that led then, which a later panel may have beaten. */
static bool has_stale_curve(const struct analysis *analysis, struct range panel)
{
    const struct cpa *cpa = (const struct cpa *)analysis;
    const struct range samples = range_overlap(panel, analysis->arrays.samples);
    for (size_t attack = 0; attack < cpa->attack_count; attack++) {
        const int best = best_guess(cpa->attacks[attack].peaks.score);
        for (size_t i = 0; i < range_piece_count(samples, LEADER_SAMPLES); i++) {
            const int traced = cpa_leaders_at(cpa, samples.begin)[i * cpa->attack_count + attack];
            if (traced != NO_GUESS && traced != best)
                return true;
        }
    }
    return false;
}

static bool save_cpa_reports(const struct analysis *analysis, struct state_writer *writer,
                             struct error *error)
{
    return report_log_save(&((const struct cpa *)analysis)->convergence, writer, error);
}

static bool load_cpa_reports(struct analysis *analysis, struct state_reader *reader, bool grown,
                             struct error *error)
{
    return report_log_load(&((struct cpa *)analysis)->convergence, reader, grown, error);
}

static bool save_peaks(const struct analysis *analysis, struct range samples,
                       struct state_writer *writer, struct error *error)
{
    const struct cpa *cpa = (const struct cpa *)analysis;
    bool ok = state_put(writer, cpa_leaders_at(cpa, samples.begin), cpa_leader_bytes(cpa, samples),
                        error);
    for (size_t i = 0; ok && i < cpa->attack_count; i++) {
        const struct peaks *peaks = &cpa->attacks[i].peaks;
        ok = state_put(writer, peaks->score, sizeof peaks->score, error) &&
             state_put(writer, peaks->r, sizeof peaks->r, error) &&
             state_put(writer, peaks->sample, sizeof peaks->sample, error);
    }
    return ok;
}

static bool load_peaks(struct analysis *analysis, struct range samples, struct state_reader *reader,
                       struct error *error)
{
    struct cpa *cpa = (struct cpa *)analysis;
    bool ok = state_get(reader, cpa_leaders_at(cpa, samples.begin), cpa_leader_bytes(cpa, samples),
                        error);
    for (size_t i = 0; ok && i < cpa->attack_count; i++) {
        struct peaks saved;
        ok = state_get(reader, saved.score, sizeof saved.score, error) &&
             state_get(reader, saved.r, sizeof saved.r, error) &&
             state_get(reader, saved.sample, sizeof saved.sample, error);
        for (size_t guess = 0; ok && guess < CLASSES; guess++)
            offer_peak(&cpa->attacks[i].peaks, guess, saved.score[guess], saved.r[guess],
                       saved.sample[guess]);
    }
    return ok;
}

static bool can_go_a_round_in(const struct analysis *analysis)
{
    uint8_t parts[MAX_KEY_PARTS];
    return cpa_winners((const struct cpa *)analysis, false, parts);
}

const struct analysis_ops cpa_analysis = {
    .kind = "cpa",
    .size = sizeof(struct cpa),
    .open = cpa_open,
    .begin_panel = begin_cpa_panel,
    .observe = observe_fields,
    .next_report = next_cpa_report,
    .report = report_cpa,
    .glance = glance_at_cpa,
    .finish_panel = finish_cpa_panel,
    .wants_again = has_stale_curve,
    .save_reports = save_cpa_reports,
    .load_reports = load_cpa_reports,
    .save_finished = save_peaks,
    .load_finished = load_peaks,
    .wants_follow_up = can_go_a_round_in,
    .conclude = cpa_conclude,
    .close = cpa_close,
};

static bool centre_pairs(struct analysis *analysis, struct error *error)
{
    return pair_set_centre(analysis->pairs, analysis->selection->where, analysis->monitor, error);
}

/* Curves over all the pairs would take most of a second search. */
static bool finish_pairs_panel(struct analysis *analysis, struct range samples, bool again,
                               struct error *error)
{
    (void)samples, (void)again;
    return find_peaks((struct cpa *)analysis, AT_PANEL_END, error);
}

const struct analysis_ops cpa2_analysis = {
    .kind = "cpa2",
    .size = sizeof(struct cpa),
    .open = cpa_open,
    .begin_pass = centre_pairs,
    .begin_panel = begin_cpa_panel,
    .observe = observe_fields,
    .next_report = next_cpa_report,
    .report = report_cpa,
    .glance = glance_at_cpa,
    .finish_panel = finish_pairs_panel,
    .save_reports = save_cpa_reports,
    .load_reports = load_cpa_reports,
    .save_finished = save_peaks,
    .load_finished = load_peaks,
    .conclude = cpa_conclude,
    .close = cpa_close,
};
