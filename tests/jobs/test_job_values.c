#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "spec/ini_file.h"
#include "spec/job.h"
#include "spec/numbers.h"
#include "support/unit.h"

static void counts_are_read_exactly(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        uint64_t count;
    } cases[] = {
        {"100000", 100000},
        {"100_000", 100000},
        {"1e5", 100000},
        {"1.00E+05", 100000},
        {"2.5e3", 2500},
        {"5000.0", 5000},
        {"010", 10},
        {"0x10", 16},
        {"0e999999999999", 0},
        {"9007199254740993", 9007199254740993},
        {"18446744073709551616", UINT64_MAX},
        {"1e999999999999999999999", UINT64_MAX},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t count = 1;
        assert_true(parse_count(cases[i].text, &count));
        assert_int_equal(count, cases[i].count);
    }
    static const char *const refused[] = {"",     "-1",  "5.000", "5,000", "1.5", "1.25e1", "1e",
                                          "1e-2", "10k", "_1",    "1_",    "0x",  "1 000",  "nan"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(parse_count(refused[i], &(uint64_t){0}));
}

static void sizes_are_powers_of_1024(void **state)
{
    (void)state;
    static const char *const half_a_gib[] = {"512M", "512m",    "512 MiB",
                                             "0.5G", "524288K", "536870912"};
    for (size_t i = 0; i < COUNT_OF(half_a_gib); i++) {
        uint64_t bytes = 0;
        assert_true(parse_size(half_a_gib[i], &bytes));
        assert_string_equal(write_size(bytes).text, "512M");
        assert_int_equal(bytes, 512 * MIB);
    }
    static const char *const refused[] = {"", "M", "-1G", "4X", "4Gx", "1,5G", "infG", "1.5"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(parse_size(refused[i], &(uint64_t){0}));
}

struct round_trip {
    char values[500][16];
    size_t seen;
};

static bool compare_value(void *context, const struct ini_entry *entry, struct error *error)
{
    (void)error;
    struct round_trip *trip = context;
    assert_string_equal(entry->value, trip->values[trip->seen++]);
    return true;
}

static void any_written_value_reads_back(void **state)
{
    (void)state;
    static const char alphabet[] = "a \t\"'#;=:[]\\";
    static struct round_trip trip;
    uint64_t seed = 1;
    FILE *file = fopen("values.ini", "w");
    assert_non_null(file);
    for (size_t i = 0; i < COUNT_OF(trip.values); i++) {
        for (size_t length = 1 + next_random(&seed) % 8; length-- > 0;)
            trip.values[i][length] = alphabet[next_random(&seed) % strlen(alphabet)];
        ini_write_key(file, "key", trip.values[i]);
    }
    fclose(file);
    struct error error;
    assert_ok(ini_file_read("values.ini", NULL, compare_value, &trip, &error), &error);
    assert_int_equal(trip.seen, COUNT_OF(trip.values));
}

static struct job *load_text(const char *text, struct error *error)
{
    remove("job.ini");
    assert_ok(write_new_file("job.ini", text, strlen(text), error), error);
    struct job_list jobs = {0};
    const bool ok = job_list_load(&jobs, &(struct job_source){.file = "job.ini"}, error);
    struct job *job = ok ? jobs.items[0] : NULL;
    free(jobs.items);
    return job;
}

static void values_land_in_their_structs(void **state)
{
    (void)state;
    struct error error;
    struct job *job = load_text("[input]\npath = t.npy\ntraces = 5:\nnonfinite = clamp\n"
                                "[cpa.a]\nmodel = invsbox_hw\nbytes = 0:2, 15\nsamples = :9\n"
                                "samples.15 = 0:\n[stats]\n",
                                &error);
    assert_ok(job, &error);
    assert_int_equal(job->input.traces.begin, 5);
    assert_int_equal(job->input.traces.end, RANGE_OPEN);
    assert_int_equal(job->input.nonfinite, NONFINITE_CLAMP);
    assert_int_equal(job->input.direction, DIRECTION_DECRYPT);
    assert_int_equal(job->analysis_count, 2);
    const struct cpa_config *cpa = &job->analyses[0].cpa;
    for (size_t byte = 0; byte < 20; byte++)
        assert_int_equal(byte_list_has(&cpa->bytes, byte), 0x8003 >> byte & 1);
    assert_true(cpa->samples.given && !cpa->samples.has_begin && cpa->samples.range.end == 9);
    assert_true(cpa->byte_samples[15].has_begin && !cpa->byte_samples[14].given);
    assert_int_equal(job->analyses[1].kind, ANALYSIS_STATS);
    job_free(job);
}

/* A damaged job is refused with its name, or is one whose effective form says the same. */
static void mutated_jobs_are_refused_or_stable(void **state)
{
    (void)state;
    static const char original[] =
        "[job]\nname = \"a b\" ; c\nmemory = 1.5G\n[capture]\ntraces = 1e3\nnoise = 0.1\n[input]\n"
        "field.m = m.npy\nwhere = m[0] < 3\n[cpa.x]\nbytes = 0:4,9\nsamples.2 = 3:40\n";
    static const char damage[] = "\r\n \"'#;=:.,[]09e_\xff";
    uint64_t seed = 2;
    size_t accepted = 0;
    for (int round = 0; round < 150; round++) {
        char text[sizeof original];
        memcpy(text, original, sizeof text);
        text[next_random(&seed) % strlen(original)] = damage[next_random(&seed) % strlen(damage)];
        struct error error;
        struct job *job = load_text(text, &error);
        if (!job) {
            assert_error(&error, ERROR_INPUT, "job.ini:");
            continue;
        }
        accepted++;
        char *first = job_to_ini(job, &error);
        assert_ok(first, &error);
        struct job *again = load_text(first, &error);
        assert_ok(again, &error);
        char *second = job_to_ini(again, &error);
        assert_string_equal(first, second);
        free(first);
        free(second);
        job_free(again);
        job_free(job);
    }
    assert_in_range(accepted, 10, 140);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_are_read_exactly),
        cmocka_unit_test(sizes_are_powers_of_1024),
        scratch_test(any_written_value_reads_back),
        scratch_test(values_land_in_their_structs),
        scratch_test(mutated_jobs_are_refused_or_stable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
