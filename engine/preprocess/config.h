/* What a job can ask for before the analyses. All indices count stored samples. */
#pragma once

#include "traces/input.h"

#define MAX_TAPS 65535

/* A number that is 0 was not given. */
struct filter_config {
    bool given;
    double lowpass, highpass, sample_rate;
    uint64_t taps, moving_average, decimate;
    enum flag_setting absolute;
    double reject;
};

enum align_method {
    ALIGN_SAD,
    ALIGN_XCORR,
};
extern const char *const align_method_names[];

struct align_config {
    bool given;
    struct optional_count reference;
    struct range window;
    uint64_t max_shift;
    enum align_method method;
    double reject;
};
