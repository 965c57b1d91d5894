/* The ChipWhisperer-Lite: a 10-bit ADC behind an FPGA. */
#pragma once

#include "driver.h"

extern const struct driver lite_driver;
