/* Checks every variant of every kernel against scalar, bit for bit. With --time it then times them
 * and prints JSON: thousands of millions of samples a second, on one core. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "kernels/cases.h"
#include "support/unit.h"

#define SEEDS 42 /* every pairing of range and class sizes */

static struct workload workload;
static struct outcome expected, actual;

static void check_variant(enum isa isa)
{
    const struct kernels *kernels = kernels_for(isa);
    if (!kernels) {
        print_message("%s\n", isa_obstacle(isa));
        skip();
        return;
    }
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        fill_workload(&workload, seed);
        for (size_t i = 0; i < kernel_case_count; i++) {
            const struct kernel_case *c = &kernel_cases[i];
            memset(&expected, 0, sizeof expected);
            memset(&actual, 0, sizeof actual);
            c->run(kernels_for(ISA_SCALAR), &workload, c->variant, &expected);
            c->run(kernels, &workload, c->variant, &actual);
            if (actual.value != expected.value ||
                memcmp(actual.tile, expected.tile, sizeof actual.tile) != 0)
                fail_msg("%s differs from scalar with seed %d", c->name, (int)seed);
        }
    }
}

static void avx2_matches_scalar(void **state)
{
    (void)state;
    check_variant(ISA_AVX2);
}

static void avx512_matches_scalar(void **state)
{
    (void)state;
    check_variant(ISA_AVX512);
}

static void crc32c_gives_the_published_check_value(void **state)
{
    (void)state;
    const struct kernels *scalar = kernels_for(ISA_SCALAR);
    assert_int_equal(scalar->crc32c(0, "123456789", 9), 0xe3069283);
    assert_int_equal(scalar->crc32c(scalar->crc32c(0, "1234", 4), "56789", 5), 0xe3069283);
}

static void only_exact_grid_values_are_packed(void **state)
{
    (void)state;
    const float on_grid[] = {-0.5F, -0.0F, -32.5F, 31.4990234375F};
    const int16_t codes[] = {0, 512, INT16_MIN, INT16_MAX};
    const float off_grid[] = {1e-30F, 0.0004F, 31.5F, -32.5009765625F, 1e30F, INFINITY, NAN};
    const struct kernels *kernels = kernels_best();
    int16_t lanes[MAX_LANES];
    struct pack_request request = {on_grid, 0, 1, 4, lanes, {1.0 / 1024, -0.5}};
    assert_true(kernels->pack[PACK_GRID_F32](&request));
    assert_memory_equal(lanes, codes, sizeof codes);
    for (size_t i = 0; i < sizeof off_grid / sizeof *off_grid; i++) {
        double wide = off_grid[i];
        request.columns = 1;
        request.source = &off_grid[i];
        assert_false(kernels->pack[PACK_GRID_F32](&request));
        request.source = &wide;
        assert_false(kernels->pack[PACK_GRID_F64](&request));
    }
}

static double best_rate(const struct kernel_case *c, const struct kernels *kernels)
{
    double least = INFINITY;
    memset(&actual, 0, sizeof actual);
    for (int round = 0; round < 200; round++) {
        double start = clock_seconds();
        c->run(kernels, &workload, c->variant, &actual);
        least = fmin(least, clock_seconds() - start);
    }
    return (double)c->samples / least * 1e-9;
}

static void print_rates(void)
{
    fill_workload(&workload, 0);
    json_t *rates = json_object();
    for (size_t i = 0; i < kernel_case_count; i++) {
        json_t *by_isa = json_object();
        for (enum isa isa = ISA_SCALAR; isa < ISA_COUNT && kernels_for(isa); isa++)
            json_object_set_new(by_isa, isa_name(isa),
                                json_real(best_rate(&kernel_cases[i], kernels_for(isa))));
        json_object_set_new(rates, kernel_cases[i].name, by_isa);
    }
    json_dumpf(rates, stdout, JSON_REAL_PRECISION(3));
    putchar('\n');
    json_decref(rates);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(avx2_matches_scalar),
        cmocka_unit_test(avx512_matches_scalar),
        cmocka_unit_test(crc32c_gives_the_published_check_value),
        cmocka_unit_test(only_exact_grid_values_are_packed),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    if (!failures && argc > 1 && strcmp(argv[1], "--time") == 0)
        print_rates();
    return failures;
}
