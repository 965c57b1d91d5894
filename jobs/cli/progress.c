#include "cli/progress.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/range.h"
#include "cli/terminal.h"

#define REDRAW_SECONDS 0.1
#define REWRITE_SECONDS 0.5
#define BAR_COLUMNS 20
#define MOST_STANDINGS 40

static struct {
    const char *stage;
    uint64_t first_done, last_done;
    double start, last_drawn;
    size_t columns_drawn;
} shown;

static struct {
    const char *path;
    double last_written;
    json_t *standings; /* a list for each section, as the traces grew */
} kept;

static size_t terminal_columns(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

/* With `detail` 2 the line has everything, with 1 no bar, and with 0 no counts either. */
static void compose(char *line, size_t size, const struct progress *progress, double now,
                    int detail)
{
    double share = (double)progress->done / (double)max_u64(progress->total, 1);
    line[0] = '\0';
    if (progress->total == PROGRESS_ENDLESS) {
        text_append(line, size, "%s  %s %s; Ctrl-C ends it", progress->stage,
                    grouped(progress->done).text, progress->unit);
        return;
    }
    text_append(line, size, "%s %3d%%", progress->stage, (int)(100 * share));
    if (detail >= 2) {
        char bar[BAR_COLUMNS + 1] = "";
        for (int i = 0; i < BAR_COLUMNS; i++)
            bar[i] = i < (int)(share * BAR_COLUMNS) ? '#' : '-';
        text_append(line, size, " [%s]", bar);
    }
    if (detail >= 1)
        text_append(line, size, "  %s of %s", grouped(progress->done).text,
                    grouped(progress->total).text);
    if (progress->done > shown.first_done && now > shown.start) {
        double rate = (double)(progress->done - shown.first_done) / (now - shown.start);
        text_append(line, size, "  %s %s/s  %s left", grouped((uint64_t)(rate + 0.5)).text,
                    progress->unit,
                    format_duration((double)(progress->total - progress->done) / rate).text);
    }
}

/* Progress that cannot be written is no reason to stop the work. */
static void write_progress(const struct progress *progress, double now)
{
    const double left = (double)(progress->total - progress->done) * (now - shown.start) /
                        (double)(progress->done - shown.first_done);
    json_t *document =
        json_pack("{ss ss sI sI sf so si}", "stage", progress->stage, "unit", progress->unit,
                  "done", (json_int_t)progress->done, "total", (json_int_t)progress->total, "share",
                  (double)progress->done / (double)max_u64(progress->total, 1), "seconds_left",
                  json_finite(left), "pid", (int)getpid());
    if (progress->total == PROGRESS_ENDLESS) {
        json_object_set_new(document, "total", json_null());
        json_object_set_new(document, "seconds_left", json_null());
    }
    json_object_set(document, "standings", kept.standings);
    struct error ignored;
    replace_json_file(kept.path, document, false, &ignored);
    json_decref(document);
    kept.last_written = now;
}

static void show_progress(void *context, const struct progress *progress)
{
    (void)context;
    double now = clock_seconds();
    if (!shown.stage || strcmp(shown.stage, progress->stage) != 0 ||
        progress->done < shown.last_done) {
        shown.stage = progress->stage;
        shown.first_done = progress->done;
        shown.start = now;
    } else if (now - shown.last_drawn < REDRAW_SECONDS) {
        return;
    }
    shown.last_done = progress->done;
    shown.last_drawn = now;
    if (kept.path && now - kept.last_written >= REWRITE_SECONDS)
        write_progress(progress, now);
    if (!isatty(STDERR_FILENO))
        return;

    /* Writing in the last column makes some terminals wrap. */
    size_t room = terminal_columns() - 1;
    char line[256];
    int detail = 2;
    do
        compose(line, sizeof line, progress, now, detail);
    while (strlen(line) > room && detail-- > 0);
    shown.columns_drawn = min_u64(max_u64(strlen(line), shown.columns_drawn), room);
    fprintf(stderr, "\r%-*.*s", (int)shown.columns_drawn, (int)room, line);
    fflush(stderr);
}

/* The one whose neighbours are closest in ratio, which keeps them even on a logarithmic axis. */
static void drop_least_telling(json_t *list)
{
    size_t least = 1;
    double least_ratio = INFINITY;
    for (size_t i = 1; i + 1 < json_array_size(list); i++) {
        const double ratio = number_of(json_array_get(list, i + 1), "traces") /
                             number_of(json_array_get(list, i - 1), "traces");
        least = ratio < least_ratio ? i : least;
        least_ratio = fmin(ratio, least_ratio);
    }
    json_array_remove(list, least);
}

/* Of earlier standings, only what a chart needs is kept. Each panel starts a new list. */
static void keep_standings(const char *section, json_t *standings)
{
    if (!kept.standings)
        kept.standings = json_object();
    json_t *list = json_object_get(kept.standings, section);
    const size_t place = json_array_size(list) - 1;
    const json_t *last = json_array_get(list, place);
    const char *curve = json_is_array(json_object_get(last, "known_rank")) ? "known_rank" : "lead";
    if (!last || count_of(last, "traces") > count_of(standings, "traces")) {
        list = json_array();
        json_object_set_new(kept.standings, section, list);
    } else if (count_of(last, "traces") == count_of(standings, "traces")) {
        json_array_remove(list, place);
    } else {
        json_array_set_new(list, place,
                           json_pack("{sO sO}", "traces", json_object_get(last, "traces"), curve,
                                     json_object_get(last, curve)));
    }
    json_array_append(list, standings);
    if (json_array_size(list) > MOST_STANDINGS)
        drop_least_telling(list);
}

void progress_attach(struct monitor *monitor)
{
    if (kept.path)
        monitor->show_standings = keep_standings;
    if (kept.path || isatty(STDERR_FILENO))
        monitor->show = show_progress;
}

void progress_clear(void)
{
    if (shown.columns_drawn) {
        fprintf(stderr, "\r%*s\r", (int)shown.columns_drawn, "");
        fflush(stderr);
    }
    shown.stage = NULL;
    shown.columns_drawn = 0;
}

bool progress_keep_in_file(const char *path, struct error *error)
{
    json_t *earlier = path ? json_load_file(path, 0, NULL) : NULL;
    const bool is_ours =
        json_object_get(earlier, "stage") || json_object_get(earlier, "exit_status");
    json_decref(earlier);
    if (path && !is_ours && path_exists(path))
        return fail_input(error, "--progress %s: this is another kind of file; choose a new name",
                          path);
    kept.path = path;
    return true;
}

void progress_write_outcome(const json_t *document, int exit_status)
{
    if (!kept.path)
        return;
    json_t *outcome =
        json_pack("{sO? si sO? sO?}", "status", json_object_get(document, "status"), "exit_status",
                  exit_status, "error", json_object_get(document, "error"), "expect_met",
                  json_object_get(document, "expect_met"));
    struct error error;
    if (!replace_json_file(kept.path, outcome, false, &error))
        say_aside("warning: %s", error.message);
    json_decref(outcome);
}
