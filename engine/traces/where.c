#include "traces/where.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "traces/condition.h"
#include "traces/field.h"

#define PIECE_BYTES (128 * KIB)
/* Fewer bytes in digits alone could as well be meant as a decimal number. */
#define UNMISTAKABLE_HEX_BYTES 8

/* A comparison, bound to its field. */
struct test {
    const struct field *field;
    enum value_type type; /* as its values are taken */
    long double number;
    uint8_t *bytes; /* for a whole field; otherwise NULL */
};

struct where {
    struct condition condition; /* its text is gone after compiling */
    struct test *tests;         /* one for each step */
    size_t row_bytes;           /* the most that a test reads of one trace */
};

bool where_check_syntax(const char *text, const char *setting, struct error *error)
{
    struct condition condition = {.text = text, .setting = setting};
    bool ok = condition_parse(&condition, error);
    free(condition.steps);
    return ok;
}

/* Letter case counts only between fields that differ in nothing else. */
static const struct field *find_field(const struct trace_set *set, struct token name)
{
    const struct field *found = NULL;
    size_t length = (size_t)name.length;
    for (const struct field *field = set->fields; field < set->fields + set->field_count; field++) {
        if (strlen(field->name) == length &&
            (found ? strncmp : strncasecmp)(field->name, name.text, length) == 0)
            found = field;
    }
    return found;
}

static bool fail_unknown_field(const struct condition *condition, struct token name,
                               const struct trace_set *set, struct error *error)
{
    char names[1024] = "";
    for (size_t i = 0; i < set->field_count; i++)
        text_append(names, sizeof names, "%s%s", i ? ", " : "", set->fields[i].name);
    return fail_condition(condition, name.text, error,
                          "%s has no field '%.*s' (it has %s); add it in [input]", set->path,
                          name.length, name.text, set->field_count ? names : "none");
}

static bool bind_whole_field(const struct condition *condition, const struct step *step,
                             struct test *test, struct error *error)
{
    const char *name = test->field->name;
    uint64_t width = test->field->values->columns;
    test->bytes = allocate(width, 1, error);
    if (!test->bytes)
        return false;
    bool looks_decimal = width < UNMISTAKABLE_HEX_BYTES &&
                         strspn(step->value.text, "0123456789") == (size_t)step->value.length;
    if ((step->outcomes == OUTCOME_EQUAL || step->outcomes == OUTCOMES_UNEQUAL) && !looks_decimal &&
        token_bytes(step->value, test->bytes, width) == width)
        return true;
    return fail_condition(condition, step->field.text, error,
                          "%s has %" PRIu64 " values in each trace; compare one, as %s[0], or all "
                          "of them with == or != to 0x and %" PRIu64 " hex digits",
                          name, width, name, 2 * width);
}

static bool bind_number(const struct condition *condition, const struct step *step,
                        struct test *test, struct error *error)
{
    const struct field *field = test->field;
    if (step->index >= field->values->columns)
        return fail_condition(condition, step->field.text, error,
                              "the index is too large; use 0 to %" PRIu64 " for %s",
                              field->values->columns - 1, field->name);
    if (!token_number(step->value, &test->number))
        return fail_condition(condition, step->value.text, error,
                              "expected a number; write hex with 0x before it");
    /* So that `gain == 0.1` finds the 0.1 that was stored. */
    test->type = field->values->type;
    if (test->type == VALUE_F32)
        test->number = strtof(step->value.text, NULL);
    else if (test->type == VALUE_F64)
        test->number = strtod(step->value.text, NULL);
    else if (test->type == VALUE_I8 && field_name_is_cipher_data(field->name))
        test->type = VALUE_U8;
    return true;
}

static bool bind_tests(struct where *where, const struct trace_set *set, struct error *error)
{
    const struct condition *condition = &where->condition;
    where->tests = allocate(condition->step_count, sizeof *where->tests, error);
    if (!where->tests)
        return false;
    for (size_t i = 0; i < condition->step_count; i++) {
        const struct step *step = &condition->steps[i];
        struct test *test = &where->tests[i];
        if (step->kind != STEP_COMPARE)
            continue;
        test->field = find_field(set, step->field);
        if (!test->field)
            return fail_unknown_field(condition, step->field, set, error);
        uint64_t width = step->has_index ? 1 : test->field->values->columns;
        if (!(width > 1 ? bind_whole_field : bind_number)(condition, step, test, error))
            return false;
        where->row_bytes = max_u64(where->row_bytes, width);
    }
    return true;
}

struct where *where_compile(const char *text, const struct trace_set *set, const char *setting,
                            struct error *error)
{
    struct where *where = allocate(1, sizeof *where, error);
    if (!where)
        return NULL;
    *where = (struct where){.condition = {.text = text, .setting = setting},
                            .row_bytes = sizeof(uint64_t)};
    if (condition_parse(&where->condition, error) && bind_tests(where, set, error))
        return where;
    where_free(where);
    return NULL;
}

void where_free(struct where *where)
{
    if (!where)
        return;
    for (size_t i = 0; where->tests && i < where->condition.step_count; i++)
        free(where->tests[i].bytes);
    free(where->tests);
    free(where->condition.steps);
    free(where);
}

static enum outcome compare(const struct test *test, const void *values, size_t row)
{
    if (test->bytes) {
        size_t width = test->field->values->columns;
        return memcmp((const uint8_t *)values + row * width, test->bytes, width) == 0
                   ? OUTCOME_EQUAL
                   : OUTCOME_UNORDERED;
    }
    long double value = value_at(values, test->type, row);
    if (test->type == VALUE_U64)
        value = ((const uint64_t *)values)[row];
    else if (test->type == VALUE_I64)
        value = ((const int64_t *)values)[row];
    if (isnan(value))
        return OUTCOME_UNORDERED;
    if (value == test->number)
        return OUTCOME_EQUAL;
    return value < test->number ? OUTCOME_LESS : OUTCOME_GREATER;
}

/* A trace's stack of truth values is the bits of a word, with the top in bit 0. */
static uint64_t take_step(const struct step *step, const struct test *test, const void *values,
                          size_t row, uint64_t stack)
{
    switch (step->kind) {
    case STEP_NOT:
        return stack ^ 1;
    case STEP_AND:
        return stack >> 1 & (stack | ~(uint64_t)1);
    case STEP_OR:
        return stack >> 1 | (stack & 1);
    case STEP_COMPARE:
        break;
    }
    return stack << 1 | ((compare(test, values, row) & step->outcomes) != 0);
}

static bool evaluate(const struct where *where, struct range rows, uint64_t *stacks, void *values,
                     struct read_scratch *scratch, struct error *error)
{
    for (size_t i = 0; i < where->condition.step_count; i++) {
        const struct step *step = &where->condition.steps[i];
        const struct test *test = &where->tests[i];
        struct range column = {step->index, step->index + 1};
        if (step->kind == STEP_COMPARE &&
            !(test->bytes ? field_read_bytes(test->field, rows, values, scratch, error)
                          : array_read(test->field->values, rows, column, values, scratch, error)))
            return false;
        for (size_t row = 0; row < range_length(rows); row++)
            stacks[row] = take_step(step, test, values, row, stacks[row]);
    }
    return true;
}

bool where_apply(const struct where *where, struct range rows, bool *keep,
                 struct read_scratch *scratch, struct error *error)
{
    uint64_t step = PIECE_BYTES / where->row_bytes;
    uint64_t most = min_u64(step, range_length(rows));
    uint64_t *stacks = allocate(most, sizeof *stacks, error);
    void *values = allocate(most, where->row_bytes, error);
    bool ok = stacks && values;
    for (uint64_t i = 0; ok && i < range_piece_count(rows, step); i++) {
        struct range piece = range_piece(rows, step, i);
        ok = evaluate(where, piece, stacks, values, scratch, error);
        for (uint64_t row = piece.begin; ok && row < piece.end; row++) {
            if (!(stacks[row - piece.begin] & 1))
                keep[row - rows.begin] = false;
        }
    }
    free(values);
    free(stacks);
    return ok;
}
