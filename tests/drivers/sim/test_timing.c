#include "sim/timing.h"
#include "support/unit.h"

#define LONGEST 1200

static void assert_leaks_fit_apart(const struct capture_config *config)
{
    struct leak_places places = timing_place_leaks(config);
    bool taken[LONGEST] = {0};
    for (uint64_t byte = 0; byte < AES_BLOCK; byte++) {
        uint64_t value = places.first + byte * places.stride;
        uint64_t mask = value + config->sim.share_gap;
        assert_true(value >= config->sim.jitter && mask + config->sim.jitter < config->samples);
        assert_false(taken[value] || taken[mask]);
        taken[value] = taken[mask] = true;
    }
}

static void accepted_settings_give_each_leak_its_own_sample(void **state)
{
    (void)state;
    uint64_t seed = 1;
    int accepted = 0;
    for (int trial = 0; trial < 20000; trial++) {
        struct capture_config config = {
            .samples = next_random(&seed) % (trial % 2 ? LONGEST : 100),
            .sim.leakage = (enum sim_leakage)(trial % 3),
        };
        config.sim.jitter = next_random(&seed) % (config.samples / 2 + 1);
        if (config.sim.leakage == LEAKAGE_MASKED)
            config.sim.share_gap = next_random(&seed) % 64;
        struct error error = {0};
        if (timing_check(&config, &error)) {
            assert_leaks_fit_apart(&config);
            accepted++;
        }
    }
    assert_in_range(accepted, 10000, 19000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accepted_settings_give_each_leak_its_own_sample),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
