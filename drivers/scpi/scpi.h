/* A bench oscilloscope on USBTMC, run by the commands of a profile. */
#pragma once

#include "driver.h"

extern const struct driver scpi_driver;
