#include "support/unit.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "pattern.h"
#include "traces/store/band.h"

#define STORE "s.h5"
#define JOURNAL "s.h5.journal"

static struct pool *pool;
static struct error error;

static void assert_holds(const char *path, uint64_t expected)
{
    uint64_t traces = 0;
    assert_ok(pattern_check_store(path, &traces, &error), &error);
    assert_int_equal(traces, expected);
}

static struct store_writer *open_writer(const char *path, const struct store_layout *layout)
{
    struct store_writer *writer = store_writer_open(path, layout, NULL, pool, &error);
    assert_ok(writer, &error);
    return writer;
}

static void add_committed(struct store_writer *writer, const struct store_layout *layout,
                          uint64_t count)
{
    assert_ok(pattern_append(writer, layout, count, &error) && store_writer_commit(writer, &error),
              &error);
}

static struct trace_set *open_store(void)
{
    struct warnings warnings = {0};
    struct trace_set *set = store_open(STORE, &warnings, &error);
    assert_ok(set, &error);
    assert_int_equal(warnings.count, 0);
    return set;
}

static void chunk_shapes_follow_the_rule(void **state)
{
    (void)state;
    static const struct {
        enum value_type type;
        uint64_t samples, expected_traces, rows, columns;
    } cases[] = {
        {VALUE_I16, 5000, 100000, 2048, 64}, {VALUE_I16, 4096, 0, 4096, 64},
        {VALUE_I16, 5000, 10, 256, 512},     {VALUE_I16, 5000, 513, 1024, 128},
        {VALUE_U8, 100, 0, 4096, 100},       {VALUE_F32, 1000000, 1000, 8, 8192},
        {VALUE_F64, 1 << 30, 0, 1, 32768},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct store_layout layout = pattern_layout(cases[i].samples, COMPRESSION_NONE);
        layout.type = cases[i].type;
        layout.expected_traces = cases[i].expected_traces;
        assert_int_equal(choose_chunk_shape(&layout).rows, cases[i].rows);
        assert_int_equal(choose_chunk_shape(&layout).columns, cases[i].columns);
    }
}

static void one_trace_more_than_a_chunk_reads_back_in_every_form(void **state)
{
    (void)state;
    for (enum value_type type = VALUE_U8; type <= VALUE_F64; type++) {
        for (enum compression compression = COMPRESSION_NONE;
             compression <= COMPRESSION_SHUFFLE_DEFLATE; compression++) {
            struct store_layout layout = pattern_layout(1024 / value_size(type) + 1, compression);
            layout.type = type;
            assert_ok(pattern_capture(STORE, &layout, 257, pool, &error), &error);
            assert_holds(STORE, 257);
            struct trace_set *set = open_store();
            assert_int_equal(set->traces->type, type);
            assert_int_equal(set->traces->block_rows, 256);
            assert_int_equal(set->traces->block_columns, layout.samples - 1);
            assert_true(set->scale == layout.scale && set->offset == layout.offset);
            trace_set_close(set);
            assert_false(path_exists(JOURNAL));
            unlink(STORE);
        }
    }
}

static void two_traces_and_then_one_make_three(void **state)
{
    (void)state;
    struct store_layout layout = pattern_layout(10, COMPRESSION_DEFLATE);
    assert_ok(pattern_capture(STORE, &layout, 2, pool, &error), &error);
    json_t *record = json_pack("{s:i}", "seed", 7);
    struct store_writer *writer = store_writer_open(STORE, &layout, record, pool, &error);
    json_decref(record);
    assert_ok(writer && pattern_append(writer, &layout, 1, &error), &error);
    assert_ok(store_writer_close(writer, &error), &error);
    assert_holds(STORE, 3);

    struct trace_set *set = open_store();
    int first[2] = {0};
    int seed = 0;
    assert_int_equal(json_unpack(set->provenance, "{s:[{s:i}, {s:i, s:i}!]}", "captures",
                                 "first_trace", &first[0], "first_trace", &first[1], "seed", &seed),
                     0);
    assert_true(first[0] == 0 && first[1] == 2 && seed == 7);
    trace_set_close(set);
}

static void only_committed_traces_count(void **state)
{
    (void)state;
    struct store_layout layout = pattern_layout(10, COMPRESSION_NONE);
    struct store_writer *writer = open_writer(STORE, &layout);
    assert_holds(STORE, 0);
    for (uint64_t count = 100; count < 700; count += 100) {
        assert_ok(pattern_append(writer, &layout, count, &error), &error);
        assert_holds(STORE, store_writer_committed(writer));
        add_committed(writer, &layout, 0);
        assert_holds(STORE, store_writer_count(writer));
    }
    assert_ok(store_writer_close(writer, &error), &error);
}

/* Sleeping longer than asked cannot make it fail. */
static void a_waiting_source_is_committed_after_a_second(void **state)
{
    (void)state;
    struct store_layout layout = pattern_layout(10, COMPRESSION_NONE);
    struct store_writer *writer = open_writer(STORE, &layout);
    assert_ok(pattern_append(writer, &layout, 1, &error), &error);
    nanosleep(&(struct timespec){.tv_sec = 1, .tv_nsec = 10000000}, NULL);
    assert_ok(store_writer_append(writer, 0, NULL, NULL, &error), &error);
    assert_int_equal(store_writer_committed(writer), 1);
    assert_holds(STORE, 1);
    assert_ok(store_writer_close(writer, &error), &error);
}

static void a_second_writer_or_a_repair_is_refused(void **state)
{
    (void)state;
    struct store_layout layout = pattern_layout(10, COMPRESSION_NONE);
    struct store_writer *writer = open_writer(STORE, &layout);
    add_committed(writer, &layout, 300);
    assert_int_equal(symlink(STORE, "link.h5"), 0);
    assert_holds("link.h5", 300);

    assert_null(store_writer_open("link.h5", &layout, NULL, pool, &error));
    assert_error(&error, ERROR_INPUT, "another process is writing");
    bool changed = false;
    assert_false(store_repair(STORE, &changed, &(struct monitor){0}, &error));
    assert_error(&error, ERROR_INPUT, "another process is writing");
    add_committed(writer, &layout, 1);
    assert_ok(store_writer_close(writer, &error), &error);
    assert_holds(STORE, 301);
}

static void a_viewer_blocks_nothing_but_another_hdf5_writer_does(void **state)
{
    (void)state;
    struct store_layout layout = pattern_layout(10, COMPRESSION_NONE);
    assert_ok(pattern_capture(STORE, &layout, 1, pool, &error), &error);
    int other = open(STORE, O_RDONLY);
    assert_int_equal(flock(other, LOCK_SH), 0);
    assert_ok(pattern_capture(STORE, &layout, 1, pool, &error), &error);
    assert_int_equal(flock(other, LOCK_EX), 0);
    assert_false(pattern_capture(STORE, &layout, 1, pool, &error));
    assert_error(&error, ERROR_INPUT, "another process is writing");
    close(other);
    assert_holds(STORE, 2);
}

static void assert_refused(const char *path, struct store_layout layout, const char *cause)
{
    assert_null(store_writer_open(path, &layout, NULL, pool, &error));
    assert_error(&error, ERROR_INPUT, cause);
}

static void other_layouts_and_other_files_are_refused(void **state)
{
    (void)state;
    const struct store_layout usual = pattern_layout(10, COMPRESSION_NONE);
    assert_ok(pattern_capture(STORE, &usual, 5, pool, &error), &error);
    assert_refused(STORE, pattern_layout(11, COMPRESSION_NONE), "trace 5 would have 11 of int16");
    assert_refused(STORE, pattern_layout(10, COMPRESSION_DEFLATE), "another compression");
    struct store_layout layout = usual;
    layout.scale = 2;
    assert_refused(STORE, layout, "scale");
    layout = usual;
    layout.field_count = 1;
    assert_refused(STORE, layout, "fields that this capture does not write");
    layout.fields = &(struct store_field){"plaintext", VALUE_U8, 8};
    assert_refused(STORE, layout, "no field 'plaintext' of 8 x uint8");
    layout.fields = &(struct store_field){"a/b", VALUE_U8, 8};
    assert_refused("new.h5", layout, "cannot name a field");
    assert_false(path_exists("new.h5") || path_exists(JOURNAL));
    assert_holds(STORE, 5);

    assert_ok(write_new_file("notes.txt", "notes", 5, &error), &error);
    assert_refused("notes.txt", usual, "not a tracemill store");
}

static void a_reader_keeps_its_traces_while_the_last_band_is_overwritten(void **state)
{
    (void)state;
    struct store_layout layout = pattern_layout(600, COMPRESSION_NONE);
    assert_ok(pattern_capture(STORE, &layout, 300, pool, &error), &error);
    struct trace_set *set = open_store();
    struct store_writer *writer = open_writer(STORE, &layout);
    assert_ok(pattern_append(writer, &layout, 300, &error), &error);
    assert_ok(pattern_check(set, &error), &error);
    assert_ok(store_writer_close(writer, &error), &error);
    assert_ok(pattern_check(set, &error), &error);
    assert_int_equal(set->traces->rows, 300);
    trace_set_close(set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chunk_shapes_follow_the_rule),
        scratch_test(one_trace_more_than_a_chunk_reads_back_in_every_form),
        scratch_test(two_traces_and_then_one_make_three),
        scratch_test(only_committed_traces_count),
        scratch_test(a_waiting_source_is_committed_after_a_second),
        scratch_test(a_second_writer_or_a_repair_is_refused),
        scratch_test(a_viewer_blocks_nothing_but_another_hdf5_writer_does),
        scratch_test(other_layouts_and_other_files_are_refused),
        scratch_test(a_reader_keeps_its_traces_while_the_last_band_is_overwritten),
    };
    pool = pool_create(2, &error);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    pool_destroy(pool);
    return failures;
}
