/* The ChipWhisperer-Nano: 8 bits, fixed gain, and a rising edge on TIO4. */
#pragma once

#include "driver.h"

extern const struct driver nano_driver;
