#include <math.h>

#include "plain/weigh.h"

#define BLOCK 8 /* lanes at a time: 16 KiB, which stays in L1 */

/* The butterflies between rows `first`, 2 * `first`, ... up to `limit` apart. */
ALWAYS_INLINE void butterflies(double *rows, size_t lanes, size_t first, size_t limit)
{
    for (size_t distance = first * lanes; distance < limit * lanes; distance *= 2) {
        for (size_t group = 0; group < CLASSES * lanes; group += 2 * distance) {
            double *restrict low = rows + group;
            double *restrict high = low + distance;
            for (size_t i = 0; i < distance; i++) {
                double sum = low[i] + high[i];
                high[i] = low[i] - high[i];
                low[i] = sum;
            }
        }
    }
}

void walsh_hadamard(double values[CLASSES])
{
    butterflies(values, 1, 1, CLASSES);
}

static void add_spectrum(const struct class_cells *cells, size_t first, const double *shift,
                         const struct table_terms *table, bool fresh, double *total)
{
    double rows[CLASSES * BLOCK];
    for (size_t v = 0; v < CLASSES; v++) {
        for (size_t i = 0; i < BLOCK; i++) {
            size_t cell = v * cells->lanes + first + i;
            double sum = cells->integers ? cells->integers[cell] : cells->reals[cell];
            rows[v * BLOCK + i] = sum - table->counts[v] * shift[first + i];
        }
    }
    butterflies(rows, BLOCK, 1, CLASSES);
    for (size_t i = 0; i < CLASSES * BLOCK; i++) {
        double product = rows[i] * table->spectrum[i / BLOCK];
        total[i] = fresh ? product : total[i] + product;
    }
}

static void find_peaks(const struct class_cells *cells, const struct lane_terms *terms,
                       const struct model_terms *model, struct peaks *peaks, struct lane_tops *tops)
{
    double rows[CLASSES * BLOCK];
    for (size_t first = 0; first < cells->lanes; first += BLOCK) {
        add_spectrum(cells, first, terms->shift, model->tables, true, rows);
        for (size_t table = 1; table < model->table_count; table++)
            add_spectrum(&cells[table], first, terms->shift, &model->tables[table], false, rows);
        /* The far stages come first, as they do in the vector code. */
        butterflies(rows, BLOCK, 16, CLASSES);
        butterflies(rows, BLOCK, 1, 16);

        for (size_t guess = 0; guess < CLASSES; guess++) {
            for (size_t i = 0; i < BLOCK; i++) {
                double r = correlation_of(rows[guess * BLOCK + i], model, guess, terms, first + i);
                offer_peak(peaks, guess, model->either_sign ? fabs(r) : r, r,
                           terms->first_sample + first + i);
                if (tops)
                    offer_top(tops, guess, first + i, r);
            }
        }
    }
}

void install_scalar_correlation(struct kernels *kernels)
{
    kernels->find_peaks = find_peaks;
    kernels->weigh_classes = weigh_classes;
}
