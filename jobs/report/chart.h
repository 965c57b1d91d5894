/* A chart as inline SVG, whose colours come from the page's style. */
#pragma once

#include <stdio.h>

#include "report/curve.h"

struct series {
    const struct curve *curve;
    const char *style; /* a class of report.css */
    const char *label; /* NULL: it is not in the legend */
};

struct chart {
    const char *title, *x_label, *y_label;
    bool narrow; /* one of many in a grid, which has the legend */
    bool log_x, from_zero;
    double reach; /* the y axis goes at least this far; both ways, unless it is from zero */
    struct chart_level {
        double y;
        const char *label; /* NULL: there is no such level */
    } levels[2];           /* likewise on both sides */
    const struct series *series;
    size_t series_count;
};

void chart_draw(FILE *page, const struct chart *chart);
void chart_draw_legend(FILE *page, const struct chart *chart);
