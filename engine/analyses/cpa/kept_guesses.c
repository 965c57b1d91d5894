#include "analyses/cpa/kept_guesses.h"

#include <stdlib.h>
#include <unistd.h>

#include "analyses/cpa/cpa.h"
#include "base/files.h"

/* The file is then at most a quarter as large as the traces. */
#define FEWEST_TRACES_PER_BYTE (4 * CLASSES * sizeof(double) / sizeof(int16_t))

static size_t entry_count(const struct cpa *cpa)
{
    return range_piece_count(cpa->base.arrays.samples, MAX_LANES) * cpa->attack_count;
}

static void keep_strip(const struct class_query *query, uint64_t first_sample, strip_correlations r)
{
    const struct cpa *cpa = query->keeper;
    const size_t strip = first_sample / MAX_LANES - cpa->base.arrays.samples.begin / MAX_LANES;
    const size_t entry = strip * cpa->attack_count + (size_t)(query - cpa->queries);
    struct error ignored;
    cpa->kept.has[entry] = write_at(cpa->kept.descriptor, r, sizeof(strip_correlations),
                                    entry * sizeof(strip_correlations), "", &ignored);
}

/* For 16-bit lanes the transforms are exact, so a mended curve has the bits of a traced one. */
void kept_guesses_ask(struct cpa *cpa, struct range panel)
{
    const struct selection *selection = cpa->base.selection;
    struct kept_guesses *kept = &cpa->kept;
    struct error ignored;
    if (cpa->base.pairs || cpa->attacks->predictor.table_count == 1 ||
        selection->sums->shape.type != LANE_I16 ||
        selection->traces < FEWEST_TRACES_PER_BYTE * cpa->attack_count ||
        panel.end >= cpa->base.arrays.samples.end)
        return;
    if (!kept->has) {
        kept->descriptor = open_scratch_file(cpa->base.arrays.folder, &ignored);
        kept->has =
            kept->descriptor < 0 ? NULL : allocate(entry_count(cpa), sizeof *kept->has, &ignored);
    }
    for (size_t i = 0; kept->has && i < cpa->attack_count; i++) {
        cpa->queries[i].keep = keep_strip;
        cpa->queries[i].keeper = cpa;
    }
}

static bool mend_strip(void *context, size_t entry, unsigned worker, struct error *error)
{
    (void)worker;
    struct cpa *cpa = context;
    const size_t index = entry % cpa->attack_count;
    const struct sample_arrays *arrays = &cpa->base.arrays;
    const struct range samples =
        range_overlap(range_piece(arrays->samples, MAX_LANES, entry / cpa->attack_count),
                      cpa->attacks[index].window);
    const int winner = best_guess(cpa->attacks[index].peaks.score);
    if (!cpa->kept.has[entry] || winner == NO_GUESS ||
        cpa_leaders_at(cpa, samples.begin)[index] == winner)
        return true;
    strip_correlations r;
    double curves[CURVES_PER_BYTE][MAX_LANES] = {{0}};
    if (!read_at(cpa->kept.descriptor, r, sizeof r, entry * sizeof r, arrays->folder, error))
        return false;
    for (size_t lane = 0; lane < MAX_LANES; lane++) {
        curves[0][lane] = isnan(r[winner][lane]) ? 0 : reported_r(cpa, r[winner][lane]);
        r[winner][lane] = 0;
    }
    for (size_t guess = 0; guess < CLASSES; guess++) {
        for (size_t lane = 0; lane < MAX_LANES; lane++)
            curves[1][lane] =
                fabs(r[guess][lane]) > curves[1][lane] ? fabs(r[guess][lane]) : curves[1][lane];
    }
    for (size_t lane = 0; lane < MAX_LANES; lane++)
        curves[1][lane] = fabs(reported_r(cpa, curves[1][lane]));
    cpa_note_leader(cpa, samples, index, winner);
    const size_t first = samples.begin % MAX_LANES;
    return sample_arrays_replace(arrays, index, samples, curves[0] + first, error) &&
           sample_arrays_replace(arrays, cpa->attack_count + index, samples, curves[1] + first,
                                 error);
}

bool kept_guesses_mend_curves(struct cpa *cpa, struct error *error)
{
    const bool ok =
        !cpa->kept.has || pool_run(cpa->base.pool, entry_count(cpa), mend_strip, cpa, error);
    kept_guesses_close(&cpa->kept);
    return ok;
}

void kept_guesses_close(struct kept_guesses *kept)
{
    if (kept->has)
        close(kept->descriptor);
    free(kept->has);
    kept->has = NULL;
}
