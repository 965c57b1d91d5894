#include <dirent.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/pool.h"
#include "base/range.h"
#include "base/text.h"
#include "support/unit.h"

static void hex_is_read_as_people_write_it(void **state)
{
    (void)state;
    const char *good[] = {"2b7e", "0x2B7E", "2b 7e", "2b:7e", "0x2b, 0x7e"};
    const char *bad[] = {"", "2b7", "2 b7e", "2g7e", "2b7e15"};
    uint8_t bytes[2];
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        memset(bytes, 0, sizeof bytes);
        assert_int_equal(hex_decode(good[i], bytes, sizeof bytes), 2);
        assert_memory_equal(bytes, "\x2b\x7e", 2);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(hex_decode(bad[i], bytes, sizeof bytes), 0);
}

static void any_bytes_become_a_json_string(void **state)
{
    (void)state;
    json_t *string = json_text("caf\xe9 \xc3\xa9 \xe2\x82");
    assert_string_equal(json_string_value(string),
                        "caf\xef\xbf\xbd \xc3\xa9 \xef\xbf\xbd\xef\xbf\xbd");
    json_decref(string);
}

static void pieces_cover_a_range_once(void **state)
{
    (void)state;
    struct range range = {70, 200};
    const struct range expected[] = {{70, 128}, {128, 192}, {192, 200}};
    assert_int_equal(range_piece_count(range, 64), COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        struct range piece = range_piece(range, 64, i);
        assert_memory_equal(&piece, &expected[i], sizeof piece);
    }
}

static size_t count_entries(void)
{
    DIR *folder = opendir(".");
    size_t count = 0;
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count - 2;
}

static void a_new_file_never_replaces_an_old_one(void **state)
{
    (void)state;
    struct error error = {0};
    assert_ok(write_new_file("out", "first", 5, &error), &error);
    assert_false(write_new_file("out", "other", 5, &error));
    assert_error(&error, ERROR_INPUT, "exists already");

    uint64_t size = 0;
    char content[6] = "";
    int descriptor = open_input_file("out", &size, &error);
    assert_ok(read_at(descriptor, content, size, 0, "out", &error), &error);
    assert_string_equal(content, "first");
    assert_false(read_at(descriptor, content, size, 1, "out", &error));
    assert_error(&error, ERROR_INPUT, "cut short");
    close(descriptor);
    assert_int_equal(count_entries(), 1);
}

static bool add_index(void *context, size_t index, unsigned worker, struct error *error)
{
    (void)worker;
    atomic_fetch_add((atomic_size_t *)context, index);
    return index < 1000 || fail_run(error, "task %zu", index);
}

static void the_pool_runs_each_task_once_and_reports_the_first_failure(void **state)
{
    (void)state;
    struct error error = {0};
    struct pool *pool = pool_create(5, &error);
    assert_ok(pool, &error);
    for (int round = 0; round < 50; round++) {
        atomic_size_t sum = 0;
        assert_ok(pool_run(pool, 1000, add_index, &sum, &error), &error);
        assert_int_equal(sum, 999 * 1000 / 2);
        assert_false(pool_run(pool, 2000, add_index, &sum, &error));
        assert_string_equal(error.message, "task 1000");
    }
    pool_destroy(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hex_is_read_as_people_write_it),
        cmocka_unit_test(any_bytes_become_a_json_string),
        cmocka_unit_test(pieces_cover_a_range_once),
        scratch_test(a_new_file_never_replaces_an_old_one),
        cmocka_unit_test(the_pool_runs_each_task_once_and_reports_the_first_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
