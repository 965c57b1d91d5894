#include "report/report.h"

#include <stdlib.h>
#include <string.h>

#include "embedded.h"
#include "report/sections.h"

/* In the order of the page. Those with no heading are the verdicts. */
static const struct part {
    const char *kind, *heading;
    section_drawer *draw;
    bool has_charts;
} parts[] = {
    {"cpa", NULL, draw_key_verdict, false},
    {"cpa2", NULL, draw_key_verdict, false},
    {"tvla", NULL, draw_leak_verdict, false},
    {"snr", NULL, draw_snr_verdict, false},
    {"cpa", "Key bytes", draw_key_table, false},
    {"cpa2", "Key bytes", draw_key_table, false},
    {"stats", "The traces", draw_statistics, true},
    {"cpa", "Correlation", draw_correlations, true},
    {"cpa2", "Convergence", draw_correlations, true},
    {"tvla", "Leakage test", draw_t_test, true},
    {"snr", "Signal-to-noise ratio", draw_snr, true},
    {"filter", "Filter", draw_filter, false},
    {"align", "Alignment", draw_alignment, true},
};

void begin_verdict(FILE *page, enum tone tone, const char *name, const char *headline)
{
    static const char *const tones[] = {"alarm", "clear", "doubt", "plain"};
    html(page, "<div class=\"verdict %s\"><h2>%s <small>%s</small></h2><p>", tones[tone], headline,
         name);
}

void end_verdict(const struct section *section)
{
    if (*text_of(section->result, "expect"))
        html(section->page, " <strong>expect = %s is %s.</strong>",
             text_of(section->result, "expect"),
             flag_of(section->result, "expect_met") ? "met" : "not met");
    html(section->page, "</p></div>\n");
}

size_t begin_byte_charts(FILE *page, const json_t *bytes)
{
    if (json_array_size(bytes) > MOST_CHARTED_BYTES)
        html(page, "<p>The first %d of the %zu bytes are drawn.</p>", MOST_CHARTED_BYTES,
             json_array_size(bytes));
    html(page, "<div class=\"charts\">");
    return min_u64(json_array_size(bytes), MOST_CHARTED_BYTES);
}

static bool draw_part(const struct part *part, struct section section, const char *folder,
                      struct error *error)
{
    if (part->has_charts) {
        if (strchr(section.name, '/'))
            return fail_input(error, "%s: result.json names a section \"%s\"; run the job again",
                              folder, section.name);
        char *path = text_format(error, "%s/%s.npz", folder, section.name);
        section.file.arrays = path ? container_open_zip(path, error) : NULL;
        free(path);
        if (!section.file.arrays)
            return false;
    }
    if (part->heading)
        html(section.page, "<section><h2>%s <small>%s</small></h2>\n", part->heading, section.name);
    part->draw(&section);
    if (part->heading)
        html(section.page, "</section>\n");
    if (part->has_charts)
        container_close(section.file.arrays);
    return !section.file.failed;
}

static bool draw_results(FILE *page, json_t *results, const char *folder, struct error *error)
{
    struct section section = {.page = page,
                              .file = {.prefix = "", .error = error},
                              .curves = allocate(MOST_CHARTED_BYTES, sizeof(struct curve), error)};
    bool ok = section.curves != NULL;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        for (void *at = json_object_iter(results); ok && at;
             at = json_object_iter_next(results, at)) {
            section.name = json_object_iter_key(at);
            section.result = json_object_iter_value(at);
            ok = strcmp(text_of(section.result, "kind"), parts[i].kind) != 0 ||
                 draw_part(&parts[i], section, folder, error);
        }
    }
    free(section.curves);
    return ok;
}

static void draw_head(FILE *page, const json_t *result)
{
    const size_t warnings = json_array_size(json_object_get(result, "warnings"));
    html(page,
         "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
         "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
         "<meta http-equiv=\"Content-Security-Policy\" "
         "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
         "<title>%s: tracemill report</title>\n<style>\n",
         text_of(result, "name"));
    fputs(embedded_text("report.css"), page);
    html(page, "</style></head><body>\n<header><h1>%s</h1><p>Power analysis report &middot; %s",
         text_of(result, "name"), text_of(result, "started"));
    if (warnings)
        html(page, " &middot; <a href=\"#warnings\">%s</a>", counted(warnings, "warning").text);
    html(page, "</p></header>\n");
    if (strcmp(text_of(result, "status"), "done") != 0) {
        begin_verdict(page, TONE_DOUBT, text_of(result, "status"), "The run did not finish");
        html(page, "%s</p></div>\n", text_of(result, "error"));
    }
}

char *report_draw(const json_t *result, const char *folder, const char *job_text,
                  struct error *error)
{
    char *text = NULL;
    size_t size = 0;
    FILE *page = open_memstream(&text, &size);
    if (!page) {
        error_set(error, ERROR_FAILED, NULL, "out of memory");
        return NULL;
    }
    draw_head(page, result);
    const bool ok = draw_results(page, json_object_get(result, "results"), folder, error);
    draw_losses(page, result);
    draw_exports(page, result);
    draw_warnings(page, result);
    draw_record(page, result, job_text);
    html(page, "</body></html>\n");
    const bool is_whole = !ferror(page);
    if (((fclose(page) == 0 && is_whole) || fail_run(error, "out of memory")) && ok)
        return text;
    free(text);
    return NULL;
}
