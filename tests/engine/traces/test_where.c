#include <math.h>
#include <string.h>

#include "base/text.h"
#include "support/npy_file.h"
#include "support/unit.h"
#include "traces/field.h"
#include "traces/formats/format.h"
#include "traces/where.h"

enum {
    ROWS = 4
};

static void add_field(struct trace_set *set, const char *name, const char *type, const char *shape,
                      const void *values, size_t size)
{
    struct error error;
    write_npy(name, type, shape, values, size);
    struct array *array = npy_format.open_array(&(struct location){.path = name}, &error);
    assert_ok(array && trace_set_put_field(set, name, array, &error), &error);
}

static struct trace_set *example_set(void)
{
    static const uint8_t group[] = {0, 1, 0, 1};
    static const int8_t text[ROWS][2] = {{0, 1}, {15, -1}, {16, 0}, {-128, 2}};
    static const uint64_t counter[] = {0, (1ULL << 53) + 1, 1ULL << 53, UINT64_MAX};
    static const int64_t shift[] = {INT64_MIN, -1, 0, INT64_MAX};
    static const float gain[] = {0.1F, -2.5F, NAN, INFINITY};
    static const double key[ROWS][2] = {{1, 2}, {1, 2}, {255, 0}, {1, 2.5}};
    struct error error;
    struct trace_set *set = trace_set_create("set", "npy", &error);
    assert_ok(set, &error);
    add_field(set, "group", "|u1", "(4,)", group, sizeof group);
    add_field(set, "plaintext", "|i1", "(4, 2)", text, sizeof text);
    add_field(set, "notes", "|i1", "(4, 2)", text, sizeof text);
    add_field(set, "counter", "<u8", "(4,)", counter, sizeof counter);
    add_field(set, "shift", "<i8", "(4, 1)", shift, sizeof shift);
    add_field(set, "gain", "<f4", "(4,)", gain, sizeof gain);
    add_field(set, "key", "<f8", "(4, 2)", key, sizeof key);
    return set;
}

static void apply(const struct trace_set *set, const char *text, struct range rows, bool *keep)
{
    struct error error;
    struct read_scratch scratch = {0};
    struct where *where = where_compile(text, set, "input.where", &error);
    assert_ok(where && where_apply(where, rows, keep, &scratch, &error), &error);
    where_free(where);
    read_scratch_free(&scratch);
}

static void check_selection(const struct trace_set *set, const char *text, const char *expected)
{
    bool keep[ROWS] = {true, true, true, true};
    apply(set, text, (struct range){0, ROWS}, keep);
    for (size_t row = 0; row < ROWS; row++) {
        if (keep[row] != (expected[row] == '1'))
            fail_msg("%s: wrong for trace %zu", text, row);
    }
}

static void selects_what_the_condition_says(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"group == 1", "0101"},
        {" GROUP=0 ", "1010"},
        {"group[0] != 0", "0101"},
        {"group > 0.5", "0101"},
        {"group >= -1e3", "1111"},
        {"plaintext[0] < 16", "1100"},
        {"plaintext [ 0 ] <= 0x10", "1110"},
        {"plaintext[1] == 255", "0100"},
        {"notes[1] == -1", "0100"},
        {"plaintext == 0x0fff", "0100"},
        {"plaintext != '80 02'", "1110"},
        {"counter == 9007199254740993", "0100"},
        {"counter > 0xfffffffffffffffe", "0001"},
        {"shift < -9223372036854775807", "1000"},
        {"shift >= 9223372036854775807", "0001"},
        {"gain == 0.1", "1000"},
        {"gain != 0.1", "0111"},
        {"gain < 0 or gain >= 0", "1101"},
        {"group == 1 or group == 0 and plaintext[0] == 16", "0111"},
        {"(group == 1 || group == 0) && plaintext[0] == 16", "0010"},
        {"not group == 1 and shift < 0", "1000"},
        {"!(group == 1 AND shift < 0)", "1011"},
        {"not not group == 1", "0101"},
    };
    struct trace_set *set = example_set();
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_selection(set, cases[i][0], cases[i][1]);
    trace_set_close(set);
}

static void check_refusal(const struct trace_set *set, const char *text, const char *message)
{
    struct error error;
    assert_null(where_compile(text, set, "cpa.where", &error));
    assert_error(&error, ERROR_INPUT, message);
    assert_string_equal(error.setting, "cpa.where");
}

static void refuses_with_the_place_and_the_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "at the end of the condition: expected the name of a field"},
        {"group", "expected one of =="},
        {"group ==", "expected a number"},
        {"group == nan", "at character 10 of the condition ('nan')"},
        {"group == 1x", "expected a number"},
        {"group == ff", "write hex with 0x"},
        {"group == 1 & group == 0", "expected 'and', 'or' or the end"},
        {"0 < group", "expected the name of a field"},
        {"(group == 1", "expected ')'"},
        {"group[-1] == 1", "expected an index"},
        {"plaintext[2] == 1", "use 0 to 1 for plaintext"},
        {"plaintext[99999999999999999999999] == 1", "too large"},
        {"plaintext < 0x0001", "compare one, as plaintext[0]"},
        {"plaintext == 0x01", "4 hex digits"},
        {"plaintext == 1000", "4 hex digits"},
        {"grup == 1", "no field 'grup' (it has group, plaintext, notes"},
    };
    struct trace_set *set = example_set();
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_refusal(set, cases[i][0], cases[i][1]);
    trace_set_close(set);

    struct error error;
    assert_ok(where_check_syntax("anything[3] == 1", "input.where", &error), &error);
    assert_false(where_check_syntax("anything[3 == 1", "input.where", &error));
}

/* The shape that keeps the most values waiting, with the one that decides at the bottom. */
static const char *nested(int depth)
{
    static char text[2048];
    text[0] = '\0';
    for (int i = 0; i <= depth; i++)
        text_append(text, sizeof text, "group == %d or group < 2 and %s", i ? 2 : 1,
                    i < depth ? "(" : "group == 2");
    for (int i = 0; i < depth; i++)
        text_append(text, sizeof text, ")");
    return text;
}

static void nests_up_to_the_limit(void **state)
{
    (void)state;
    struct trace_set *set = example_set();
    check_selection(set, nested(30), "0101");
    check_refusal(set, nested(31), "nested more than 30 deep");
    trace_set_close(set);
}

static void only_clears_flags_over_many_rows(void **state)
{
    (void)state;
    enum {
        MANY = 70000,
        FIRST = 13
    };
    static uint32_t values[MANY];
    static bool keep[MANY];
    static uint8_t bytes[MANY];
    uint64_t seed = 7;
    for (size_t i = 0; i < MANY; i++) {
        values[i] = (uint8_t)next_random(&seed);
        keep[i] = i % 3;
    }
    struct error error;
    struct trace_set *set = trace_set_create("set", "npy", &error);
    assert_ok(set, &error);
    add_field(set, "x", "<u4", "(70000,)", values, sizeof values);
    struct range rows = {FIRST, MANY};
    apply(set, "x < 100", rows, keep);
    struct read_scratch scratch = {0};
    assert_ok(field_read_bytes(&set->fields[0], rows, bytes, &scratch, &error), &error);
    for (size_t i = 0; i < MANY - FIRST; i++) {
        assert_int_equal(keep[i], i % 3 && values[FIRST + i] < 100);
        assert_int_equal(bytes[i], values[FIRST + i]);
    }
    read_scratch_free(&scratch);
    trace_set_close(set);
}

static void names_the_trace_whose_value_is_no_byte(void **state)
{
    (void)state;
    static const struct {
        const char *field;
        uint64_t first;
        const char *message;
    } cases[] = {{"key", 1, "key[1] of trace 3 is 2.5"},
                 {"shift", 1, "of trace 1 is -1"},
                 {"gain", 2, "of trace 2 is nan"}};
    struct trace_set *set = example_set();
    struct read_scratch scratch = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        uint8_t bytes[ROWS * 2];
        assert_false(field_read_bytes(trace_set_field(set, cases[i].field),
                                      (struct range){cases[i].first, ROWS}, bytes, &scratch,
                                      &error));
        assert_error(&error, ERROR_INPUT, cases[i].message);
    }
    read_scratch_free(&scratch);
    trace_set_close(set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(selects_what_the_condition_says),
        scratch_test(refuses_with_the_place_and_the_cause),
        scratch_test(nests_up_to_the_limit),
        scratch_test(only_clears_flags_over_many_rows),
        scratch_test(names_the_trace_whose_value_is_no_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
