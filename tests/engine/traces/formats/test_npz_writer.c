/* That NumPy reads these files is tested through the program's results. */
#include <glob.h>

#include "base/files.h"
#include "support/unit.h"
#include "traces/formats/npz_writer.h"

static const double values[] = {1, 2, 3};

static struct npz_writer *begin_three_values(void)
{
    struct error error;
    struct npz_writer *npz = npz_create("a.npz", &error);
    assert_ok(npz && npz_begin_array(npz, "x", VALUE_F64, 1, (uint64_t[]){3}, &error), &error);
    return npz;
}

static void publishes_nothing_but_whole_arrays(void **state)
{
    (void)state;
    struct error error;
    struct npz_writer *npz = begin_three_values();
    assert_ok(npz_write(npz, values, 2, &error), &error);
    assert_false(npz_write(npz, values, 2, &error));
    assert_false(npz_publish(npz, &error));
    assert_error(&error, ERROR_FAILED, "x.npy lacks some of its values");

    glob_t left;
    assert_false(path_exists("a.npz"));
    assert_int_equal(glob(".a.npz*", 0, NULL, &left), GLOB_NOMATCH);
    globfree(&left);
}

static void never_replaces_a_file(void **state)
{
    (void)state;
    struct error error;
    for (int round = 0; round < 2; round++) {
        struct npz_writer *npz = begin_three_values();
        assert_ok(npz_write(npz, values, 3, &error), &error);
        assert_int_equal(npz_publish(npz, &error), round == 0);
    }
    assert_error(&error, ERROR_INPUT, "exists already");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(publishes_nothing_but_whole_arrays),
        scratch_test(never_replaces_a_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
