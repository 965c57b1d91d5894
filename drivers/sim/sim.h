/* A simulated AES-128 device and scope. docs/capture.md describes what it records. */
#pragma once

#include "driver.h"

extern const struct driver sim_driver;
