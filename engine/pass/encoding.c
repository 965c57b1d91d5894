#include "pass/encoding.h"

#include <stdlib.h>

#include "traces/grid.h"

#define PROBE_ROWS 8
#define PROBE_SAMPLES 4096

struct encoding encoding_of_type(enum value_type type)
{
    static const struct encoding encodings[] = {
        [VALUE_U8] = {LANE_I16, PACK_U8, {1, 0}},
        [VALUE_I8] = {LANE_I16, PACK_I8, {1, 0}},
        [VALUE_U16] = {LANE_I16, PACK_U16, {1, 0x1p15}},
        [VALUE_I16] = {LANE_I16, PACK_COPY_16, {1, 0}},
        [VALUE_U32] = {LANE_I32, PACK_U32, {1, 0x1p31}},
        [VALUE_I32] = {LANE_I32, PACK_COPY_32, {1, 0}},
        [VALUE_F32] = {LANE_F32, PACK_COPY_32, {1, 0}},
        [VALUE_F64] = {LANE_F64, PACK_COPY_64, {1, 0}},
    };
    return encodings[type];
}

bool encoding_guess(struct encoding *encoding, const struct input *input, struct error *error)
{
    struct array *traces = input->set->traces;
    *encoding = encoding_of_type(traces->type);
    if (!value_is_float(traces->type) || input->set->is_preview || traces->ops->prepare)
        return true;

    struct range rows = input->traces;
    struct range samples = input->samples;
    rows.end = min_u64(rows.end, rows.begin + PROBE_ROWS);
    samples.end = min_u64(samples.end, samples.begin + PROBE_SAMPLES);
    size_t count = range_length(rows) * range_length(samples);
    void *values = allocate(count, value_size(traces->type), error);
    struct read_scratch scratch = {0};
    bool ok = values && array_read(traces, rows, samples, values, &scratch, error);
    struct grid_survey survey = grid_survey_begin();
    grid_survey_add(&survey, values, traces->type, ok ? count : 0);
    struct grid grid;
    if (grid_find(&survey, traces->type, &grid))
        *encoding = (struct encoding){
            LANE_I16, traces->type == VALUE_F32 ? PACK_GRID_F32 : PACK_GRID_F64, grid};
    read_scratch_free(&scratch);
    free(values);
    return ok;
}
