/* The table of drivers, and the names of a capture's choices. */
#include "chipwhisperer/lite.h"
#include "chipwhisperer/nano.h"
#include "scpi/scpi.h"
#include "sim/sim.h"
#include "usb/attached.h"

static const struct driver *const drivers[] = {
    [DRIVER_SIM] = &sim_driver,
    [DRIVER_NANO] = &nano_driver,
    [DRIVER_LITE] = &lite_driver,
    [DRIVER_SCPI] = &scpi_driver,
};

const char *const driver_names[] = {"sim", "cw-nano", "cw-lite", "scpi", NULL};
const char *const text_mode_names[] = {"random", "fixed", "counter", "tvla", NULL};
const char *const sim_leakage_names[] = {"sbox_hw", "lastround_hd", "masked", NULL};
const char *const compression_names[] = {"none", "deflate", "shuffle-deflate", NULL};
const char *const target_names[] = {"simpleserial-1.1", "simpleserial-2.1", "none", NULL};
const char *const target_reset_names[] = {"never", "start", "loss", NULL};
const char *const trigger_names[] = {"rising", "falling", "high", "low", NULL};
const char *const trigger_pin_names[] = {"tio1", "tio2", "tio3", "tio4", NULL};

const struct driver *driver_for(const struct capture_config *config)
{
    return drivers[config->driver];
}

json_t *capture_list_devices(void)
{
    json_t *list = json_pack("[{ss ss sn sb sn}]", "driver", driver_names[DRIVER_SIM], "name",
                             "simulated AES-128 target", "serial", "usable", true, "reason");
    usb_list_scopes(list);
    return list;
}
