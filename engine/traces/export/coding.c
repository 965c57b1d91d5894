#include "traces/export/coding.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.h"

#define PROBE_VALUES 32768
#define PROBE_SAMPLES 4096
#define MOST_GRIDS 3 /* each that fails costs a new start */
#define SCAN_VALUES 64

/* With the origin at zero where that fits, the codes are the ones that people expect. */
static void choose_power_of_two(struct coding *coding)
{
    struct grid_survey *survey = &coding->survey;
    bool only_zeros = survey->all_finite && survey->min == 0 && survey->max == 0;
    coding->grid = (struct grid){1, 0};
    coding->kind = only_zeros || grid_find(survey, coding->type, &coding->grid)
                       ? CODING_POWER_OF_TWO
                       : CODING_NONE;
    if (survey->min >= INT16_MIN * coding->grid.step &&
        survey->max <= INT16_MAX * coding->grid.step)
        coding->grid.origin = 0;
}

static bool probe(struct coding *coding, void *values, size_t count, struct error *error)
{
    grid_survey_add(&coding->survey, values, coding->type, count);
    choose_power_of_two(coding);
    if (coding->kind != CODING_NONE || coding->type != VALUE_F32 || !coding->survey.all_finite)
        return true;
    coding->levels = allocate(1, sizeof *coding->levels, error);
    if (coding->levels && levels_begin(coding->levels, values, count))
        coding->kind = CODING_LEVELS;
    return coding->levels != NULL;
}

bool coding_choose(struct coding *coding, const struct exporter *exporter, struct error *error)
{
    const struct outgoing *traces = &exporter->arrays[0];
    *coding = (struct coding){.type = traces->type, .survey = grid_survey_begin()};
    if (!value_is_float(traces->type) || exporter->scale != 1 || exporter->offset != 0)
        return true;
    struct range rows = exporter->traces;
    struct range columns = traces->columns;
    columns.end = min_u64(columns.end, columns.begin + PROBE_SAMPLES);
    rows.end = min_u64(rows.end, rows.begin + PROBE_VALUES / max_u64(1, range_length(columns)));
    void *values = allocate(PROBE_VALUES, value_size(traces->type), error);
    struct read_scratch scratch = {0};
    bool ok = values && array_read(traces->source, rows, columns, values, &scratch, error) &&
              probe(coding, values, range_length(rows) * range_length(columns), error);
    read_scratch_free(&scratch);
    free(values);
    return ok;
}

void coding_free(struct coding *coding)
{
    free(coding->levels);
}

/* To the kernel, the values are rows of one tile's width, and a shorter last one. */
static bool pack_codes(const struct coding *coding, const char *values, size_t count,
                       int16_t *codes)
{
    bool (*pack)(const struct pack_request *) =
        kernels_best()->pack[coding->type == VALUE_F32 ? PACK_GRID_F32 : PACK_GRID_F64];
    size_t width = lane_count(LANE_I16);
    size_t whole = round_down(count, width);
    struct pack_request request = {values, width, count / width, width, .grid = coding->grid};
    request.lanes = codes;
    if (!pack(&request))
        return false;
    request.source = values + whole * value_size(coding->type);
    request.lanes = codes + whole;
    request.rows = 1;
    request.columns = count - whole;
    return pack(&request);
}

bool coding_encode(const struct coding *coding, const void *values, size_t count, int16_t *codes)
{
    return coding->kind == CODING_LEVELS ? levels_encode(coding->levels, values, count, codes)
                                         : pack_codes(coding, values, count, codes);
}

void coding_revise(struct coding *coding, const void *values, size_t count)
{
    if (coding->kind == CODING_LEVELS || ++coding->failures == MOST_GRIDS) {
        coding->kind = CODING_NONE;
        return;
    }
    grid_survey_add(&coding->survey, values, coding->type, count);
    choose_power_of_two(coding);
}

bool coding_settle(struct coding *coding)
{
    if (coding->kind != CODING_LEVELS || levels_fit(coding->levels, &coding->grid))
        return true;
    coding->kind = CODING_NONE;
    return false;
}

static bool is_negative_zero(const void *values, enum value_type type, size_t index)
{
    double value =
        type == VALUE_F32 ? ((const float *)values)[index] : ((const double *)values)[index];
    return value == 0 && signbit(value);
}

/* In words of 32 bits, which every processor compares in vectors. Half a float64 may look like a
 * float32's negative zero by chance, so this can only rule them out. */
static bool may_hold_negative_zero(const void *values, size_t words)
{
    unsigned found = 0;
    for (size_t i = 0; i < words; i++) {
        uint32_t word;
        memcpy(&word, (const char *)values + i * sizeof word, sizeof word);
        found |= word == 0x80000000U;
    }
    return found;
}

size_t find_negative_zero(const void *values, enum value_type type, size_t begin, size_t count)
{
    size_t size = value_size(type);
    while (begin < count) {
        size_t end = min_u64(begin + SCAN_VALUES, count);
        if (!may_hold_negative_zero((const char *)values + begin * size, (end - begin) * size / 4))
            begin = end;
        for (; begin < end; begin++) {
            if (is_negative_zero(values, type, begin))
                return begin;
        }
    }
    return count;
}
