/* Keys should be one and inputs many, though there are captures where either is meant not to be. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "traces/field.h"
#include "traces/verify/field_checks.h"

#define BATCH_BYTES (256 * KIB)
#define TELLING_WIDTH 8   /* narrower inputs repeat by chance */
#define TELLING_TRACES 16 /* and a byte may be the same in fewer */
#define NAMED_BYTES 32

struct walk {
    const struct field *field;
    struct range rows;
    struct monitor *monitor;
    size_t width;

    uint64_t seen;
    uint8_t held[MAX_FIELD_WIDTH]; /* an earlier row, to compare with */
    uint64_t held_row, lead;
    bool in_run;
    uint8_t changes[MAX_FIELD_WIDTH];
    struct row_tally tally;
};

typedef void row_visitor(struct walk *walk, uint64_t row, const uint8_t *bytes);

static bool walk_rows(struct walk *walk, row_visitor *visit, struct error *error)
{
    walk->width = walk->field->values->columns;
    uint64_t step = BATCH_BYTES / walk->width;
    uint8_t *bytes = allocate(BATCH_BYTES, 1, error);
    struct read_scratch scratch = {0};
    bool ok = bytes != NULL;
    for (uint64_t i = 0; ok && i < range_piece_count(walk->rows, step); i++) {
        struct range rows = range_piece(walk->rows, step, i);
        bool readable = field_read_bytes(walk->field, rows, bytes, &scratch, error);
        for (uint64_t row = rows.begin; readable && row < rows.end; row++, walk->seen++)
            visit(walk, row, bytes + (row - rows.begin) * walk->width);
        ok = (readable || error->kind == ERROR_INPUT) && monitor_check(walk->monitor, error);
    }
    read_scratch_free(&scratch);
    free(bytes);
    return ok;
}

static bool is_held(const struct walk *walk, const uint8_t *bytes)
{
    return walk->seen && memcmp(walk->held, bytes, walk->width) == 0;
}

static void hold(struct walk *walk, uint64_t row, const uint8_t *bytes)
{
    memcpy(walk->held, bytes, walk->width);
    walk->held_row = row;
}

/* Boyer and Moore's vote, which ends holding the key of most traces if there is such a key. */
static void vote(struct walk *walk, uint64_t row, const uint8_t *bytes)
{
    if (!walk->lead)
        hold(walk, row, bytes);
    walk->lead = memcmp(walk->held, bytes, walk->width) == 0 ? walk->lead + 1 : walk->lead - 1;
}

static void tally_other_key(struct walk *walk, uint64_t row, const uint8_t *bytes)
{
    if (is_held(walk, bytes))
        walk->held_row = min_u64(walk->held_row, row);
    else
        tally_row(&walk->tally, row);
}

static bool check_keys(struct walk *walk, struct findings *findings, struct error *error)
{
    if (!walk_rows(walk, vote, error) ||
        (walk->lead < walk->seen && !walk_rows(walk, tally_other_key, error)))
        return false;
    char symptom[64] = "";
    text_append(symptom, sizeof symptom, "the key is not that of trace %" PRIu64, walk->held_row);
    struct diagnosis diagnosis = {"mixed_keys", symptom,
                                  "that suits profiling, but CPA needs the traces of one key: "
                                  "choose them with input.traces or input.where",
                                  true};
    return report_rows(findings, diagnosis, &walk->tally, error);
}

static void tally_repeat(struct walk *walk, uint64_t row, const uint8_t *bytes)
{
    bool repeats = is_held(walk, bytes);
    if (repeats && !walk->in_run)
        tally_row(&walk->tally, walk->held_row);
    if (repeats)
        tally_row(&walk->tally, row);
    for (size_t i = 0; walk->seen && i < walk->width; i++)
        walk->changes[i] |= walk->held[i] ^ bytes[i];
    walk->in_run = repeats;
    hold(walk, row, bytes);
}

static bool report_constant_bytes(const struct walk *walk, struct findings *findings,
                                  struct error *error)
{
    char symptom[512] = "";
    size_t count = 0;
    for (size_t i = 0; i < walk->width; i++) {
        if (!walk->changes[i] && count++ < NAMED_BYTES)
            text_append(symptom, sizeof symptom, "%s%zu", count > 1 ? ", " : "the bytes ", i);
    }
    if (!count || count == walk->width || walk->seen < TELLING_TRACES)
        return true;
    text_append(symptom, sizeof symptom, "%s of the %s never change",
                count > NAMED_BYTES ? ", ..." : "", walk->field->name);
    struct row_tally all = {range_length(walk->rows), {walk->rows}, 1};
    struct diagnosis diagnosis = {"constant_bytes", symptom,
                                  "CPA on this text cannot recover their key bytes", true};
    return report_rows(findings, diagnosis, &all, error);
}

static bool check_inputs(struct walk *walk, struct findings *findings, struct error *error)
{
    if (!walk_rows(walk, tally_repeat, error))
        return false;
    char symptom[64] = "";
    text_append(symptom, sizeof symptom, "the %s stays the same from one trace to the next",
                walk->field->name);
    struct diagnosis diagnosis = {
        "constant_input", symptom,
        "that suits a fixed-against-random test or averaging, but CPA needs inputs that vary",
        true};
    return report_rows(findings, diagnosis, &walk->tally, error) &&
           report_constant_bytes(walk, findings, error);
}

bool check_variety(const struct trace_set *set, struct range rows, const char *input_name,
                   struct findings *findings, struct monitor *monitor, struct error *error)
{
    struct walk keys = {trace_set_field(set, "key"), rows, .monitor = monitor};
    struct walk inputs = {trace_set_field(set, input_name), rows, .monitor = monitor};
    return (!keys.field || check_keys(&keys, findings, error)) &&
           (!inputs.field || inputs.field->values->columns < TELLING_WIDTH ||
            check_inputs(&inputs, findings, error));
}
