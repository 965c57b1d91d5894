/* The parts of a report. Each draws from result.json, and from a section's arrays. */
#pragma once

#include <inttypes.h>

#include "base/text.h"
#include "report/chart.h"
#include "report/html.h"

#define MOST_CHARTED_BYTES 32

struct section {
    FILE *page;
    const char *name;
    const json_t *result; /* the section's own */
    struct curve_file file;
    struct curve *curves; /* room for MOST_CHARTED_BYTES */
};

typedef void section_drawer(struct section *section);

/* What each kind says at the top, in its table, and in its charts. */
section_drawer draw_key_verdict, draw_key_table, draw_correlations;
section_drawer draw_leak_verdict, draw_t_test, draw_snr_verdict, draw_snr;
section_drawer draw_statistics, draw_alignment, draw_filter;

enum tone {
    TONE_ALARM,
    TONE_CLEAR,
    TONE_DOUBT,
    TONE_PLAIN,
};

/* The verdict's explanation goes between these. */
void begin_verdict(FILE *page, enum tone tone, const char *name, const char *headline);
void end_verdict(const struct section *section);
/* Opens a grid of charts, and returns for how many of the bytes. */
size_t begin_byte_charts(FILE *page, const json_t *bytes);

/* These take the whole of result.json. */
void draw_losses(FILE *page, const json_t *result);
void draw_exports(FILE *page, const json_t *result);
void draw_warnings(FILE *page, const json_t *result);
void draw_record(FILE *page, const json_t *result, const char *job_text);
