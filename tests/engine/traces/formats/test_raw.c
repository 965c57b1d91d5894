#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "support/unit.h"
#include "traces/formats/raw.h"

enum {
    FILE_BYTES = 3 << 20,
    OFFSET = 13
};

static uint8_t file[FILE_BYTES];
static uint8_t out[FILE_BYTES];

static void check_rectangle(const struct raw_layout *layout, const struct array *array,
                            struct range rows, struct range columns)
{
    struct error error;
    struct read_scratch scratch = {0};
    assert_ok(raw_read(layout, array, rows, columns, out, &scratch, &error), &error);
    assert_true(scratch.stored.size + scratch.decoded.size <= array->scratch_bytes);
    read_scratch_free(&scratch);

    size_t size = value_size(array->type);
    const uint8_t *got = out;
    for (uint64_t row = rows.begin; row < rows.end; row++) {
        for (uint64_t column = columns.begin; column < columns.end; column++, got += size) {
            uint64_t index =
                layout->fortran_order ? column * array->rows + row : row * array->columns + column;
            if (memcmp(got, file + OFFSET + index * size, size) != 0)
                fail_msg("wrong at %zu, %zu", (size_t)row, (size_t)column);
        }
    }
}

/* Shapes on both sides of the limits for joining reads and for tiles. */
static void reads_rectangles_in_both_orders(void **state)
{
    (void)state;
    static const struct array shapes[] = {{.type = VALUE_U8, .rows = 9000, .columns = 150},
                                          {.type = VALUE_I16, .rows = 31, .columns = 20011},
                                          {.type = VALUE_F32, .rows = 5001, .columns = 67},
                                          {.type = VALUE_F64, .rows = 301, .columns = 1003}};
    uint64_t seed = 3;
    for (size_t i = 0; i < FILE_BYTES; i++)
        file[i] = (uint8_t)next_random(&seed);
    struct error error;
    assert_ok(write_new_file("raw", file, sizeof file, &error), &error);
    int descriptor = open("raw", O_RDONLY);
    for (size_t i = 0; i < 2 * COUNT_OF(shapes); i++) {
        struct array array = shapes[i / 2];
        struct raw_layout layout = {
            .descriptor = descriptor, .offset = OFFSET, .fortran_order = i % 2};
        assert_ok(raw_prepare(&layout, &array, &error), &error);
        struct range rows = {0, array.rows};
        struct range columns = {0, array.columns};
        check_rectangle(&layout, &array, rows, columns);
        check_rectangle(&layout, &array, (struct range){1, rows.end},
                        (struct range){3, columns.end});
        check_rectangle(&layout, &array, rows, (struct range){columns.end - 5, columns.end});
        check_rectangle(&layout, &array, (struct range){rows.end - 2, rows.end}, columns);
    }
    close(descriptor);
}

static void reaches_past_four_gibibytes(void **state)
{
    (void)state;
    struct error error;
    struct array array = {.name = "sparse", .type = VALUE_U8, .rows = 70000, .columns = 70000};
    int descriptor = open("sparse", O_RDWR | O_CREAT, 0600);
    assert_ok(write_at(descriptor, "end", 3, array.rows * array.columns - 3, "sparse", &error),
              &error);
    struct range last = {69999, 70000};
    struct range last_three = {69997, 70000};
    struct read_scratch scratch = {0};
    for (int fortran = 0; fortran < 2; fortran++) {
        struct raw_layout layout = {.descriptor = descriptor, .fortran_order = fortran};
        char got[4] = "";
        assert_ok(raw_prepare(&layout, &array, &error) &&
                      raw_read(&layout, &array, fortran ? last_three : last,
                               fortran ? last : last_three, got, &scratch, &error),
                  &error);
        assert_string_equal(got, "end");
    }
    assert_false(
        raw_prepare(&(struct raw_layout){.descriptor = descriptor, .offset = 1}, &array, &error));
    assert_error(&error, ERROR_INPUT, "cut short");
    read_scratch_free(&scratch);
    close(descriptor);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(reads_rectangles_in_both_orders),
        scratch_test(reaches_past_four_gibibytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
