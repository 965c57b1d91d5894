#include <math.h>

#include "sim/gaussian.h"
#include "support/unit.h"

static struct gaussian gaussian;

static int prepare(void **state)
{
    (void)state;
    gaussian_prepare(&gaussian);
    return 0;
}

static double chance_beyond(int magnitude)
{
    return erfc((magnitude + 0.5) / GAUSSIAN_ONE / sqrt(2));
}

static void the_table_is_the_normal_distribution(void **state)
{
    (void)state;
    for (int i = 0; i < 6 * GAUSSIAN_ONE; i++)
        assert_true(fabs(ldexp((double)gaussian.beyond[i], -64) / chance_beyond(i) - 1) < 1e-4);
}

static void the_tails_are_drawn_as_often_as_they_should_be(void **state)
{
    (void)state;
    enum {
        BLOCK = 4096,
        BLOCKS = 4096
    };
    static uint32_t counts[GAUSSIAN_STEPS];
    struct random_stream stream = random_stream_for(1, 0, RANDOM_NOISE);
    for (int block = 0; block < BLOCKS; block++) {
        int16_t deviates[BLOCK];
        gaussian_fill(&gaussian, &stream, deviates, BLOCK);
        for (size_t i = 0; i < BLOCK; i++)
            counts[abs(deviates[i])]++;
    }
    double beyond = 0;
    for (int i = GAUSSIAN_STEPS - 1; i >= 0; beyond += counts[i--]) {
        double expected = chance_beyond(i) * BLOCK * BLOCKS;
        assert_true(fabs(beyond - expected) < 4 * sqrt(expected) + 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_table_is_the_normal_distribution),
        cmocka_unit_test(the_tails_are_drawn_as_often_as_they_should_be),
    };
    return cmocka_run_group_tests(tests, prepare, NULL);
}
