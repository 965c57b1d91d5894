#include "bench/publish.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "bench/metrics.h"
#include "bench/suite.h"
#include "traces/bytes/source.h"

#define HISTORY_FOLDER "bench/history"
#define BEGIN_MARK "<!-- written by `tracemill bench --publish` -->\n"
#define END_MARK "<!-- end of the benchmark's figures -->"

typedef void figure_writer(FILE *out, const json_t *run);

/* What a machine says of itself stays text in Markdown. */
static void put_plain(FILE *out, const char *text)
{
    for (; *text; text++)
        fprintf(out, strchr("\\|<>*[]`&", *text) ? "\\%c" : "%c", *text == '\n' ? ' ' : *text);
}

static void write_machine(FILE *out, const json_t *run)
{
    const json_t *machine = json_object_get(run, "machine");
    const json_t *devices = json_object_get(machine, "devices");
    fprintf(out, "Measured on %.10s with tracemill ", text_of(run, "date"));
    put_plain(out, text_of(run, "version"));
    fprintf(out, ", on %s of ", counted(count_of(machine, "cores"), "core").text);
    put_plain(out, text_of(machine, "cpu"));
    fprintf(out, " with %s.", format_size(count_of(machine, "memory_bytes")).text);
    for (size_t i = 0; i < json_array_size(devices); i++) {
        fputs(i ? "; " : " OpenCL: ", out);
        put_plain(out, text_of(json_array_get(devices, i), "name"));
        fputs(", driver ", out);
        put_plain(out, text_of(json_array_get(devices, i), "driver"));
    }
    fputs(json_array_size(devices) ? ".\n" : "\n", out);
}

static void write_tables(FILE *out, const json_t *run)
{
    const json_t *cases = json_object_get(run, "cases");
    write_machine(out, run);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *record = json_array_get(cases, i);
        const json_t *last = json_array_get(cases, i - 1);
        const bool is_same = strcmp(text_of(record, "title"), text_of(last, "title")) == 0;
        if (strcmp(text_of(record, "group"), text_of(last, "group")) != 0) {
            fputs("\n### ", out);
            put_plain(out, text_of(record, "group"));
            fputs("\n\n| Case | What | Measured | Target |\n|---|---|---|---|\n", out);
        }
        const struct figures figures = describe_figures(record);
        const struct figures targets = describe_targets(record);
        const char *cells[] = {text_of(record, "case"), is_same ? "" : text_of(record, "title"),
                               figures.text, targets.text};
        for (size_t cell = 0; cell < COUNT_OF(cells); cell++) {
            fputs(cell ? " | " : "| ", out);
            put_plain(out, cells[cell]);
        }
        fputs(" |\n", out);
    }
}

static void write_headline(FILE *out, const json_t *run)
{
    const json_t *cases = json_object_get(run, "cases");
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *record = json_array_get(cases, i);
        if (!text_starts_with(text_of(record, "case"), "cpa-standard") ||
            !metric_is_in(record, METRIC_FLOORS))
            continue;
        fprintf(out,
                "A 16-byte CPA on 100,000 traces of 5,000 samples takes %.2f s and %.0f MiB on %s, "
                "which is %.1f times as\nlong as merely reading the file.\n",
                number_of(record, "seconds"), number_of(record, "peak_mib"),
                counted(count_of(json_object_get(run, "machine"), "cores"), "core").text,
                number_of(record, "floors"));
        return;
    }
}

static const struct page {
    const char *path;
    figure_writer *write;
} pages[] = {{"docs/performance.md", write_tables}, {"README.md", write_headline}};

/* Its text, to free(), and the part of it that is ours. */
static char *read_page(const char *path, struct range *own, struct error *error)
{
    struct source *source = source_open_file(path, error);
    char *text = source ? source_read_text(source, error) : NULL;
    source_close(source);
    const char *begin = text ? strstr(text, BEGIN_MARK) : NULL;
    const char *end = begin ? strstr(begin, END_MARK) : NULL;
    if (end) {
        *own = (struct range){(size_t)(begin - text) + strlen(BEGIN_MARK), (size_t)(end - text)};
        return text;
    }
    free(text);
    error_set(error, ERROR_INPUT, NULL,
              "%s: there is no such page with a place for the figures; publish from the top of "
              "tracemill's source tree",
              path);
    return NULL;
}

bool publish_check(struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(pages); i++) {
        char *text = read_page(pages[i].path, &(struct range){0}, error);
        if (!text)
            return false;
        free(text);
    }
    return true;
}

static bool rewrite(const struct page *page, const json_t *run, struct error *error)
{
    struct range own = {0};
    char *old = read_page(page->path, &own, error);
    char *text = NULL;
    size_t size = 0;
    FILE *out = old ? open_memstream(&text, &size) : NULL;
    if (out) {
        fwrite(old, 1, own.begin, out);
        page->write(out, run);
        fputs(old + own.end, out);
    }
    const bool ok = old && ((out && fclose(out) == 0) || fail_run(error, "out of memory")) &&
                    replace_file(page->path, text, size, error);
    free(text);
    free(old);
    return ok;
}

bool publish_run(const json_t *run, struct error *error)
{
    const json_t *cases = json_object_get(run, "cases");
    if (!flag_of(run, "complete"))
        return fail_input(
            error,
            "only a whole run can be published; measure without --quick, --only and --repeats");
    for (size_t i = 0; i < json_array_size(cases); i++) {
        if (*text_of(json_array_get(cases, i), "failed"))
            return fail_run(error,
                            "the case %s failed, so the run is not published; mend that first",
                            text_of(json_array_get(cases, i), "case"));
    }
    char *path = publish_check(error) ? suite_save(run, HISTORY_FOLDER, error) : NULL;
    bool ok = path != NULL;
    free(path);
    for (size_t i = 0; ok && i < COUNT_OF(pages); i++)
        ok = rewrite(&pages[i], run, error);
    return ok;
}
