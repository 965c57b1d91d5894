/* The run itself in a report: its capture, its warnings, and how to repeat it. */
#include <string.h>

#include "report/sections.h"

static void draw_share(FILE *page, const char *name, uint64_t count, uint64_t whole)
{
    char words[64] = "";
    text_append(words, sizeof words, "%s", name);
    for (char *underscore; (underscore = strchr(words, '_'));)
        *underscore = ' ';
    html(page, "<tr><td>%s</td><td>%s</td><td>%s</td><td>%.2f%%</td></tr>\n", words,
         grouped(count).text, grouped(whole).text, whole ? 100 * (double)count / (double)whole : 0);
}

/* `totals` has the counts of the store that `source` names. */
static void draw_attempts(FILE *page, const json_t *source, const json_t *totals)
{
    json_t *losses = json_object_get(totals, "losses");
    if (!json_is_object(totals))
        return;
    const uint64_t attempts = count_of(totals, "attempts");
    html(page, "<section><h2>Capture</h2><p>Every attempt that was made for <code>%s</code>",
         text_of(source, "path"));
    if (*text_of(source, "driver"))
        html(page, ", with the driver %s", text_of(source, "driver"));
    html(page, ".</p>");
    html_begin_table(page, (const char *const[]){"Outcome", "Count", "Of", "Share", NULL});
    draw_share(page, "stored", count_of(totals, "stored"), attempts);
    for (void *loss = json_object_iter(losses); loss; loss = json_object_iter_next(losses, loss)) {
        char name[64] = "";
        text_append(name, sizeof name, "lost: %s", json_object_iter_key(loss));
        draw_share(page, name, count_of(losses, json_object_iter_key(loss)), attempts);
    }
    draw_share(page, "stored, but clipped", count_of(totals, "clipped"),
               count_of(totals, "stored"));
    html_end_table(page);
    html(page, "</section>\n");
}

void draw_losses(FILE *page, const json_t *result)
{
    const json_t *capture = json_object_get(result, "capture");
    const json_t *input = json_object_get(result, "input");
    draw_attempts(page, capture, json_object_get(capture, "totals"));
    if (strcmp(text_of(capture, "path"), text_of(input, "path")) != 0)
        draw_attempts(page, input, json_object_get(input, "capture"));
}

void draw_exports(FILE *page, const json_t *result)
{
    json_t *results = json_object_get(result, "results");
    for (void *at = json_object_iter(results); at; at = json_object_iter_next(results, at)) {
        const json_t *export = json_object_iter_value(at);
        if (json_object_get(export, "traces_written"))
            html(page,
                 "<section><h2>Export <small>%s</small></h2><p><code>%s</code>: %s of %s, "
                 "%s</p></section>\n",
                 json_object_iter_key(at), text_of(export, "path"),
                 counted(count_of(export, "traces_written"), "trace").text,
                 counted(count_of(export, "samples_written"), "sample").text,
                 text_of(export, "dtype"));
    }
}

void draw_warnings(FILE *page, const json_t *result)
{
    const json_t *warnings = json_object_get(result, "warnings");
    if (!json_array_size(warnings))
        return;
    html(page, "<section id=\"warnings\"><h2>Warnings</h2><ul>");
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        const char *warning = json_string_value(json_array_get(warnings, i));
        html(page, "<li>%s</li>\n", warning ? warning : "");
    }
    html(page, "</ul></section>\n");
}

static void draw_input(FILE *page, const json_t *input)
{
    html_fact(page, "Input", "<code>%s</code>: %s of %s, %s", text_of(input, "path"),
              counted(count_of(input, "traces_stored"), "trace").text,
              counted(count_of(input, "samples_stored"), "sample").text, text_of(input, "dtype"));
    if (*text_of(input, "identity"))
        html_fact(page, "Its identity", "<code>%s</code>", text_of(input, "identity"));
}

void draw_record(FILE *page, const json_t *result, const char *job_text)
{
    const json_t *machine = json_object_get(result, "machine");
    const json_t *seed = json_object_get(json_object_get(result, "capture"), "seed");
    const json_t *devices = json_object_get(json_object_get(result, "plan"), "devices");
    html(page, "<section><h2>Repeating the run</h2><dl>");
    html_fact(page, "Program", "tracemill %s <code>%s</code>", text_of(result, "version"),
              text_of(result, "commit"));
    if (json_is_object(json_object_get(result, "input")))
        draw_input(page, json_object_get(result, "input"));
    if (json_is_integer(seed))
        html_fact(page, "Seed", "%" PRIu64, (uint64_t)json_integer_value(seed));
    html_fact(page, "Machine", "%s, %s, back end %s", text_of(machine, "cpu"),
              counted(count_of(machine, "cores"), "core").text, text_of(result, "backend"));
    for (size_t i = 0; i < json_array_size(devices); i++)
        html_fact(page, "Device", "%s", text_of(json_array_get(devices, i), "name"));
    html_fact(page, "Took", "%.2f s and %s%s", number_of(result, "seconds"),
              format_size(count_of(result, "peak_memory_bytes")).text,
              flag_of(result, "resumed") ? ", going on from an earlier run" : "");
    html_fact(page, "Run", "<code>%s</code>", text_of(result, "run"));
    html_fact(page, "Command", "<code>tracemill run job-as-run.ini</code>, which holds:");
    html(page, "</dl><pre>%s</pre></section>\n", job_text);
}
