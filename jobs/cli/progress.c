#include "cli/progress.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/range.h"
#include "cli/terminal.h"

#define REDRAW_SECONDS 0.1
#define BAR_COLUMNS 20

static struct {
    const char *stage;
    uint64_t first_done, last_done;
    double start, last_drawn;
    size_t columns_drawn;
} shown;

static size_t terminal_columns(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

static struct short_text format_duration(double seconds)
{
    uint64_t whole = seconds < 1e9 ? (uint64_t)seconds + 1 : 1000000000;
    struct short_text duration = {""};
    if (whole >= 3600)
        text_append(duration.text, sizeof duration.text, "%u h %u min", (unsigned)(whole / 3600),
                    (unsigned)(whole / 60 % 60));
    else if (whole >= 60)
        text_append(duration.text, sizeof duration.text, "%u min %u s", (unsigned)(whole / 60),
                    (unsigned)(whole % 60));
    else
        text_append(duration.text, sizeof duration.text, "%u s", (unsigned)whole);
    return duration;
}

/* With `detail` 2 the line has everything, with 1 no bar, and with 0 no counts either. */
static void compose(char *line, size_t size, const struct progress *progress, double now,
                    int detail)
{
    double share = (double)progress->done / (double)max_u64(progress->total, 1);
    line[0] = '\0';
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

void progress_attach(struct monitor *monitor)
{
    if (isatty(STDERR_FILENO))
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
