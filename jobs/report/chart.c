#include "report/chart.h"

#include <math.h>

#include "base/text.h"
#include "report/html.h"

#define SUBPIXELS 4 /* curves are drawn in whole units of this, which keeps the file small */

struct axis {
    double least, most; /* for a logarithmic one, their exponents */
    double start, end;  /* in pixels */
    bool is_log;
    double base; /* taken off the curves' values */
};

static double place_on(const struct axis *axis, double value)
{
    const double linear = axis->is_log ? log10(fmax(value, 1)) : value;
    return axis->start +
           (linear - axis->least) / (axis->most - axis->least) * (axis->end - axis->start);
}

static void include(struct axis *axis, double value)
{
    const double linear = axis->is_log ? log10(fmax(value, 1)) : value;
    axis->least = fmin(axis->least, linear);
    axis->most = fmax(axis->most, linear);
}

static void add_margin(struct axis *axis, double below, double above)
{
    if (isnan(axis->least))
        axis->least = axis->most = 0;
    const double length = axis->most - axis->least;
    const double least_length = fmax(fabs(axis->most) * 1e-9, 1e-300);
    const double spare = length > least_length ? 0 : fmax(fabs(axis->most) * 1e-3, 1);
    axis->least -= below * length + (axis->least == 0 ? 0 : spare);
    axis->most += above * length + spare;
}

/* A small signal on a large offset would need labels of more digits than there is room for. */
static void take_off_base(struct axis *axis)
{
    const double length = axis->most - axis->least;
    if (!(length > 0 && length < fabs(axis->most) * 1e-4))
        return;
    const double unit = pow(10, ceil(log10(length)) + 1);
    axis->base = round(axis->least / unit) * unit;
    axis->least -= axis->base;
    axis->most -= axis->base;
}

static void fit_axes(const struct chart *chart, struct axis *x, struct axis *y)
{
    for (const struct series *series = chart->series; series < chart->series + chart->series_count;
         series++) {
        for (size_t i = 0; i < series->curve->count; i++) {
            include(x, series->curve->x[i]);
            include(y, series->curve->low[i]);
            include(y, series->curve->high[i]);
        }
    }
    const double reach = fmax(chart->reach, fmax(chart->levels[0].y, chart->levels[1].y));
    if (reach > 0 || chart->from_zero) {
        include(y, reach);
        include(y, chart->from_zero ? 0 : -reach);
    }
    take_off_base(y);
    add_margin(x, 0, 0);
    add_margin(y, 0.04, 0.04);
}

/* 1, 2 or 5 times a power of ten. */
static double tick_step(const struct axis *axis, double pixels)
{
    const double rough = (axis->most - axis->least) * pixels / fabs(axis->end - axis->start);
    const double power = pow(10, floor(log10(rough)));
    return power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : rough > power ? 2 : 1);
}

static struct short_text tick_text(double value, double step)
{
    struct short_text text = {""};
    if (step >= 1 && value >= 0 && value < 1e9)
        return grouped((uint64_t)llround(value));
    const double digits = floor(log10(fmax(fabs(value), step))) - floor(log10(step) + 1e-9) + 1;
    text_append(text.text, sizeof text.text, "%.*g", (int)fmax(digits, 5), value + 0.0);
    return text;
}

static void draw_tick(FILE *page, const struct axis *axis, const struct axis *across, double value,
                      double step)
{
    const double at = place_on(axis, value);
    if (axis->start < axis->end)
        html(page, "<path class=\"grid\" d=\"M%.1f %gV%g\"/><text x=\"%.1f\" y=\"%g\">%s</text>",
             at, across->start, across->end, at, across->start + 15, tick_text(value, step).text);
    else
        html(page,
             "<path class=\"grid\" d=\"M%g %.1fH%g\"/><text class=\"y\" x=\"%g\" "
             "y=\"%.1f\">%s</text>",
             across->start, at, across->end, across->start - 5, at + 4,
             tick_text(value, step).text);
}

static void draw_ticks(FILE *page, const struct axis *axis, const struct axis *across,
                       double pixels, double least_step)
{
    static const double multiples[] = {1, 2, 5};
    const double step = fmax(tick_step(axis, pixels), least_step);
    const double first = ceil(axis->least / step);
    for (int i = 0; !axis->is_log && i < 100 && (first + i) * step <= axis->most; i++)
        draw_tick(page, axis, across, (first + i) * step, step);
    for (int i = 0; axis->is_log && i < 3 * 12; i += axis->most - axis->least < 4 ? 1 : 3) {
        const int exponent = i / 3;
        const double value = multiples[i % 3] * pow(10, exponent);
        if (log10(value) >= axis->least && log10(value) <= axis->most)
            draw_tick(page, axis, across, value, 1);
    }
}

struct pen {
    FILE *page;
    const struct axis *x, *y;
    long at[2];
};

static void move_pen(struct pen *pen, const char *command, double x, double y)
{
    const long to[] = {lround(place_on(pen->x, x) * SUBPIXELS),
                       lround(place_on(pen->y, y - pen->y->base) * SUBPIXELS)};
    fprintf(pen->page, "%s%ld %ld", command, to[0] - pen->at[0], to[1] - pen->at[1]);
    pen->at[0] = to[0];
    pen->at[1] = to[1];
}

/* Each run of points is an outline: out along the highs, and back along the lows. */
static void draw_series(struct pen pen, const struct series *series)
{
    const struct curve *curve = series->curve;
    html(pen.page, "<path class=\"curve %s%s\" d=\"", series->style,
         curve->count == 1 ? " dot" : "");
    for (size_t first = 0, end; first < curve->count; first = end + 1) {
        for (end = first; end < curve->count && isfinite(curve->low[end] + curve->x[end]); end++)
            move_pen(&pen, end == first ? "m" : " ", curve->x[end], curve->high[end]);
        for (size_t i = end; i-- > first;)
            move_pen(&pen, " ", curve->x[i], curve->low[i]);
    }
    html(pen.page, "\"/>\n");
}

void chart_draw_legend(FILE *page, const struct chart *chart)
{
    html(page, "<p class=\"legend\">");
    for (size_t i = 0; i < chart->series_count; i++) {
        if (chart->series[i].label)
            html(page, "<span><i class=\"%s\"></i>%s</span>", chart->series[i].style,
                 chart->series[i].label);
    }
    for (size_t i = 0; i < COUNT_OF(chart->levels) && chart->levels[i].label; i++)
        html(page, "<span><i class=\"level%zu\"></i>%s</span>", i, chart->levels[i].label);
    html(page, "</p>\n");
}

void chart_draw(FILE *page, const struct chart *chart)
{
    const double width = chart->narrow ? 310 : 940;
    const double height = chart->narrow ? 170 : 250;
    struct axis x = {NAN, NAN, chart->narrow ? 56 : 80, width - 22, chart->log_x, 0};
    struct axis y = {NAN, NAN, height - 38, 8, false, 0};
    fit_axes(chart, &x, &y);
    html(page, "<figure><figcaption>%s", chart->title);
    if (y.base != 0)
        html(page, ", above an offset of %.15g", y.base);
    html(page,
         "</figcaption>\n"
         "<svg viewBox=\"0 0 %g %g\" role=\"img\" aria-label=\"%s\">\n",
         width, height, chart->title);
    draw_ticks(page, &x, &y, 65, x.most > 1 ? 1 : 0);
    draw_ticks(page, &y, &x, 24, 0);
    html(page,
         "\n<text class=\"label\" x=\"%g\" y=\"%g\">%s</text>"
         "<text class=\"label\" transform=\"translate(12 %g) rotate(-90)\">%s</text>\n"
         "<g transform=\"scale(%g)\">",
         (x.start + x.end) / 2, height - 5, chart->x_label, (y.start + y.end) / 2, chart->y_label,
         1.0 / SUBPIXELS);
    for (size_t i = 0; i < chart->series_count; i++)
        draw_series((struct pen){page, &x, &y, {0}}, &chart->series[i]);
    html(page, "</g>");
    for (size_t i = 0; i < COUNT_OF(chart->levels) && chart->levels[i].label; i++) {
        for (int sign = 1; chart->levels[i].y > 0 && sign >= (chart->from_zero ? 1 : -1); sign -= 2)
            html(page, "<path class=\"level%zu\" d=\"M%g %.1fH%g\"/>", i, x.start,
                 place_on(&y, sign * chart->levels[i].y), x.end);
    }
    html(page, "</svg>\n");
    if (!chart->narrow)
        chart_draw_legend(page, chart);
    html(page, "</figure>\n");
}
