/* CPA's part in the pass: the sums that it wants, and each panel's peaks and curves. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analyses/cpa/cpa.h"

static bool resolve_window(const struct analysis *analysis, const struct window *window,
                           const char *key, struct range *samples, struct error *error)
{
    if (!window->given)
        return true;
    char setting[sizeof error->setting];
    snprintf(setting, sizeof setting, "%s.%s", analysis->config->name, key);
    *samples = window->range;
    if (!window->has_begin)
        samples->begin = analysis->input->samples.begin;
    return fit_range(samples, analysis->input->samples, "samples", setting, error);
}

static bool add_attack(struct cpa *cpa, const struct field *field, size_t byte,
                       struct range default_window, struct error *error)
{
    struct analysis *analysis = &cpa->base;
    if (byte >= field->values->columns)
        return fail_setting(error, analysis->config->name,
                            "%s: the %s is %" PRIu64 " bytes wide, so byte %zu cannot be "
                            "attacked; set %s.bytes, or name another field in input.%s",
                            field->values->name, field->name, field->values->columns, byte,
                            analysis->config->name, field->name);
    struct byte_attack *attack = &cpa->attacks[cpa->attack_count++];
    char key[32];
    snprintf(key, sizeof key, "samples.%zu", byte);
    attack->byte = byte;
    attack->window = default_window;
    peaks_reset(&attack->peaks);
    if (!resolve_window(analysis, &analysis->config->cpa.byte_samples[byte], key, &attack->window,
                        error))
        return false;
    analysis->arrays.samples = range_hull(analysis->arrays.samples, attack->window);
    analysis->arrays.rows++;
    return selection_want_classes(analysis->selection, field, byte, attack->window, &attack->table,
                                  error);
}

static bool open_cpa(struct analysis *analysis, struct error *error)
{
    struct cpa *cpa = (struct cpa *)analysis;
    const struct cpa_config *config = &analysis->config->cpa;
    const struct trace_set *set = analysis->input->set;
    cpa->model = model_for(config->model);
    cpa->sign = config->polarity == POLARITY_NEGATIVE ? -1 : 1;
    const struct field *field = trace_set_field(set, cpa->model->field);
    if (!field)
        return fail_setting(error, analysis->config->name,
                            "%s has no %s, which the model %s needs; name its dataset or file in "
                            "input.%s",
                            set->path, cpa->model->field, cpa_model_names[config->model],
                            cpa->model->field);

    struct range window = analysis->input->samples;
    if (!resolve_window(analysis, &config->samples, "samples", &window, error))
        return false;
    for (size_t byte = 0; byte < AES_BLOCK; byte++) {
        if (config->bytes >> byte & 1 && !add_attack(cpa, field, byte, window, error))
            return false;
    }
    return known_key_open(&cpa->known, analysis, error);
}

static bool observe_key(struct analysis *analysis, struct range rows,
                        const struct row_list *selected, struct error *error)
{
    return known_key_observe(&((struct cpa *)analysis)->known, rows, selected, error);
}

static struct class_query query_of(struct byte_attack *attack)
{
    return (struct class_query){.table = attack->table,
                                .window = attack->window,
                                .model = &attack->terms,
                                .peaks = &attack->peaks};
}

static bool find_peaks(struct cpa *cpa, struct error *error)
{
    const struct selection *selection = cpa->base.selection;
    const double sign = cpa->base.input->set->scale < 0 ? -cpa->sign : cpa->sign;
    struct class_query queries[AES_BLOCK];
    for (size_t i = 0; i < cpa->attack_count; i++) {
        struct byte_attack *attack = &cpa->attacks[i];
        model_make_terms(cpa->model, selection->tables[attack->table].counts, sign, &attack->terms);
        attack->terms.either_sign = cpa->base.config->cpa.polarity == POLARITY_BOTH;
        queries[i] = query_of(attack);
    }
    return selection->sums->ops->find_peaks(selection->sums, queries, cpa->attack_count, error);
}

static bool trace_leaders(struct cpa *cpa, struct panel_leaders *leaders, struct error *error)
{
    struct sums *sums = cpa->base.selection->sums;
    struct class_query queries[AES_BLOCK] = {0};
    size_t count = 0;
    for (size_t i = 0; i < cpa->attack_count; i++) {
        struct byte_attack *attack = &cpa->attacks[i];
        int leader = best_guess(&attack->peaks, NO_GUESS);
        /* With no leader yet, the curve is all zeros for any guess. */
        bool matters =
            leader != NO_GUESS && !range_is_empty(range_overlap(attack->window, sums->panel));
        leaders->guesses[i] = (int16_t)(matters ? leader : NO_GUESS);
        if (!matters)
            continue;
        for (int v = 0; v < CLASSES; v++)
            attack->predictions[v] = cpa->model->predict((uint8_t)(v ^ leader));
        queries[count] = query_of(attack);
        queries[count].guess = (size_t)leader;
        queries[count].predictions = attack->predictions;
        queries[count++].curve = sample_arrays_row(&cpa->base.arrays, i);
    }
    if (!sums->ops->trace_guesses(sums, queries, count, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < range_length(sums->panel); j++)
            queries[i].curve[j] = reported_r(cpa, queries[i].curve[j]);
    }
    return true;
}

static bool finish_cpa_panel(struct analysis *analysis, size_t panel, struct range samples,
                             struct error *error)
{
    (void)samples;
    struct cpa *cpa = (struct cpa *)analysis;
    if (panel >= cpa->panel_count) {
        struct panel_leaders *grown = reallocate(cpa->leaders, panel + 1, sizeof *grown, error);
        if (!grown)
            return false;
        memset(grown + cpa->panel_count, 0, (panel + 1 - cpa->panel_count) * sizeof *grown);
        cpa->leaders = grown;
        cpa->panel_count = panel + 1;
    }
    struct panel_leaders *leaders = &cpa->leaders[panel];
    if (!leaders->finished && !find_peaks(cpa, error))
        return false;
    leaders->finished = true;
    return trace_leaders(cpa, leaders, error);
}

/* A panel's curves are those of the guesses that led then, which a later panel may have beaten. */
static bool has_stale_curve(const struct analysis *analysis, size_t panel)
{
    const struct cpa *cpa = (const struct cpa *)analysis;
    if (panel >= cpa->panel_count || !cpa->leaders[panel].finished)
        return false;
    for (size_t i = 0; i < cpa->attack_count; i++) {
        int traced = cpa->leaders[panel].guesses[i];
        if (traced != NO_GUESS && traced != best_guess(&cpa->attacks[i].peaks, NO_GUESS))
            return true;
    }
    return false;
}

static void close_cpa(struct analysis *analysis)
{
    struct cpa *cpa = (struct cpa *)analysis;
    known_key_close(&cpa->known);
    free(cpa->leaders);
}

const struct analysis_ops cpa_analysis = {
    .kind = "cpa",
    .size = sizeof(struct cpa),
    .open = open_cpa,
    .observe = observe_key,
    .finish_panel = finish_cpa_panel,
    .wants_again = has_stale_curve,
    .conclude = cpa_conclude,
    .close = close_cpa,
};
