#include "analyses/tvla/groups.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "traces/field.h"

#define CANDIDATES 15 /* a value in over a sixteenth of the traces is sure to be among them */

/* Shown each selected trace with its row of the field: bytes, or for labels the stored value. */
typedef bool trace_visitor(void *context, uint64_t trace, const void *row, struct error *error);

static bool visit_traces(const struct analysis *analysis, const struct field *field, bool as_bytes,
                         trace_visitor *visit, void *context, struct error *error)
{
    const struct range traces = analysis->input->traces;
    struct array *values = field->values;
    const size_t row_bytes = values->columns * (as_bytes ? 1 : value_size(values->type));
    struct read_scratch scratch = {0};
    uint8_t *rows = allocate(TILE_MAX_ROWS, row_bytes, error);
    bool ok = rows != NULL;
    for (size_t i = 0; ok && i < range_piece_count(traces, TILE_MAX_ROWS); i++) {
        const struct range piece = range_piece(traces, TILE_MAX_ROWS, i);
        bool keep[TILE_MAX_ROWS];
        ok = trace_filter_apply(analysis->filter, analysis->selection->where, piece, keep, &scratch,
                                error) &&
             (as_bytes ? field_read_bytes(field, piece, rows, &scratch, error)
                       : array_read(values, piece, (struct range){0, values->columns}, rows,
                                    &scratch, error));
        for (size_t row = 0; ok && row < range_length(piece); row++)
            ok = !keep[row] || visit(context, piece.begin + row, rows + row * row_bytes, error);
    }
    read_scratch_free(&scratch);
    free(rows);
    return ok;
}

/* Misra and Gries's count of frequent values. */
struct election {
    size_t width;
    uint64_t traces, votes[CANDIDATES];
    uint8_t values[CANDIDATES][MAX_FIELD_WIDTH];
};

static bool vote(void *context, uint64_t trace, const void *row, struct error *error)
{
    (void)trace, (void)error;
    struct election *election = context;
    size_t vacant = CANDIDATES;
    election->traces++;
    for (size_t i = 0; i < CANDIDATES; i++) {
        if (!election->votes[i]) {
            vacant = i;
        } else if (memcmp(election->values[i], row, election->width) == 0) {
            election->votes[i]++;
            return true;
        }
    }
    if (vacant < CANDIDATES) {
        memcpy(election->values[vacant], row, election->width);
        election->votes[vacant] = 1;
    }
    for (size_t i = 0; vacant == CANDIDATES && i < CANDIDATES; i++)
        election->votes[i]--;
    return true;
}

/* Takes the field if one value of it recurs while others occur. */
static bool try_fixed_value(struct groups *groups, const struct analysis *analysis,
                            const struct field *field, struct error *error)
{
    struct election *election = allocate(1, sizeof *election, error);
    if (!election)
        return false;
    election->width = field->values->columns;
    const bool is_preview = analysis->input->set->is_preview;
    const bool ok = is_preview || visit_traces(analysis, field, true, vote, election, error);
    size_t best = 0;
    for (size_t i = 1; i < CANDIDATES; i++)
        best = election->votes[i] > election->votes[best] ? i : best;
    const uint64_t votes = election->votes[best];
    if (is_preview || (votes >= max_u64(2, election->traces / 64) && votes < election->traces)) {
        groups->rule = BY_FIXED_VALUE;
        groups->field = field;
        memcpy(groups->fixed, election->values[best], election->width);
    }
    free(election);
    return ok;
}

static bool open_bit(struct groups *groups, const struct analysis *analysis, struct error *error)
{
    const struct tvla_config *config = &analysis->config->tvla;
    if (intermediate_model(config->groups)->leak != LEAK_BIT || !config->byte.given)
        return fail_key(analysis, "groups", error,
                        "two groups take one bit of one byte; choose a model such as sbox_bit, "
                        "with `byte` and `bit`");
    groups->rule = BY_BIT;
    groups->field = &groups->value.field;
    groups->byte = config->byte.value;
    return intermediate_open(&groups->value, analysis, "groups", config->groups, config->bit,
                             error);
}

static bool open_named(struct groups *groups, const struct analysis *analysis, const char *name,
                       struct error *error)
{
    const struct trace_set *set = analysis->input->set;
    const struct field *field = trace_set_field(set, name);
    if (!field)
        return fail_key(analysis, "groups", error,
                        "%s has no field \"%.60s\", and that is no model such as sbox_bit; "
                        "`tracemill info` shows the fields",
                        set->path, name);
    if (field->values->columns == 1) {
        groups->field = field;
        return true;
    }
    return try_fixed_value(groups, analysis, field, error) &&
           (groups->field || fail_key(analysis, "groups", error,
                                      "the %s is not one fixed value in some traces and others in "
                                      "the rest, so a group would be empty; name another field",
                                      name));
}

static bool find_rule(struct groups *groups, const struct analysis *analysis, struct error *error)
{
    static const char *const texts[] = {"plaintext", "key", "ciphertext"};
    const struct tvla_config *config = &analysis->config->tvla;
    const struct trace_set *set = analysis->input->set;
    if (intermediate_model(config->groups) && !trace_set_field(set, config->groups))
        return open_bit(groups, analysis, error);
    if (config->byte.given || config->bit.given)
        return fail_key(
            analysis, config->byte.given ? "byte" : "bit", error,
            "this has no effect unless `groups` is a model such as sbox_bit; remove it");
    if (config->groups || trace_set_field(set, "group"))
        return open_named(groups, analysis, config->groups ? config->groups : "group", error);
    for (size_t i = 0; !groups->field && i < COUNT_OF(texts); i++) {
        const struct field *field = trace_set_field(set, texts[i]);
        if (field && !try_fixed_value(groups, analysis, field, error))
            return false;
    }
    return groups->field ||
           fail_key(analysis, NULL, error,
                    "%s has no field `group`, and no fixed text or key among random ones; give "
                    "input.group, or set `groups`",
                    set->path);
}

static bool deal(void *context, uint64_t trace, const void *row, struct error *error)
{
    struct groups *groups = context;
    const struct array *values = groups->field->values;
    const double label = groups->rule == BY_LABEL ? value_at(row, values->type, 0)
                         : groups->rule == BY_BIT
                             ? ((const uint8_t *)row)[groups->byte]
                             : memcmp(row, groups->fixed, values->columns) != 0;
    if (label != 0 && label != 1)
        return fail_input(error,
                          "%s: trace %" PRIu64 " has the label %g, but the groups are 0 and 1; "
                          "correct it, or leave it out with `where`",
                          values->name, trace, label);
    const unsigned group = label == 1;
    const unsigned cell = 2 * group + groups->sizes[group]++ % 2;
    groups->grouping.cells[trace / 4] |= (uint8_t)(cell << trace % 4 * 2);
    return true;
}

bool groups_deal(struct groups *groups, const struct analysis *analysis, struct error *error)
{
    groups->sizes[0] = groups->sizes[1] = 0;
    memset(groups->grouping.cells, 0, divide_up(analysis->input->traces.end, 4));
    if (!visit_traces(analysis, groups->field, groups->rule != BY_LABEL, deal, groups, error)) {
        analysis_blame(analysis, NULL, error);
        return false;
    }
    for (size_t group = 0; group < 2; group++) {
        if (groups->sizes[group] < 2)
            return fail_key(
                analysis, NULL, error,
                "group %zu by the %s %s; a t-test needs two groups, so check the field, "
                "input.traces and `where`",
                group, groups->field->name,
                groups->sizes[group] ? "has only one trace" : "is empty");
    }
    return true;
}

bool groups_open(struct groups *groups, const struct analysis *analysis, struct error *error)
{
    groups->grouping.cells = allocate(divide_up(analysis->input->traces.end, 4), 1, error);
    if (!groups->grouping.cells || !find_rule(groups, analysis, error))
        return false;
    const struct kernels *kernels = kernels_best();
    const char *name = groups->field->name;
    groups->grouping.digest =
        kernels->crc32c(kernels->crc32c((uint32_t)groups->byte, name, strlen(name)), groups->fixed,
                        sizeof groups->fixed);
    return analysis->input->set->is_preview || groups_deal(groups, analysis, error);
}

void groups_close(struct groups *groups)
{
    free(groups->grouping.cells);
}

json_t *groups_describe(const struct groups *groups)
{
    char hex[2 * MAX_FIELD_WIDTH + 1];
    hex_encode(groups->fixed, groups->field->values->columns, hex);
    return json_pack("{so ss? so s[II]}", "by", json_text(groups->field->name), "fixed",
                     groups->rule == BY_FIXED_VALUE ? hex : NULL, "byte",
                     groups->rule == BY_BIT ? json_integer((json_int_t)groups->byte) : json_null(),
                     "sizes", (json_int_t)groups->sizes[0], (json_int_t)groups->sizes[1]);
}
