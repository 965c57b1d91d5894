/* The table of drivers, and the names of a capture's choices. */
#include "driver.h"
#include "sim/sim.h"

static const struct driver *const drivers[] = {
    [DRIVER_SIM] = &sim_driver,
};

const char *const driver_names[] = {"sim", NULL};
const char *const text_mode_names[] = {"random", "fixed", "counter", "tvla", NULL};
const char *const sim_leakage_names[] = {"sbox_hw", "lastround_hd", "masked", NULL};
const char *const compression_names[] = {"none", "deflate", "shuffle-deflate", NULL};

const struct driver *driver_for(const struct capture_config *config)
{
    return drivers[config->driver];
}

json_t *capture_list_devices(void)
{
    json_t *list = json_array();
    for (size_t i = 0; i < COUNT_OF(drivers); i++)
        json_array_append_new(list, json_pack("{ss ss sb sn}", "driver", driver_names[i], "name",
                                              drivers[i]->description, "usable", true, "reason"));
    return list;
}
