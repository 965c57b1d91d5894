#include "capture.h"

const char *const driver_names[] = {"sim", NULL};
const char *const text_mode_names[] = {"random", "fixed", "counter", "tvla", NULL};
const char *const sim_leakage_names[] = {"sbox_hw", "lastround_hd", "masked", NULL};
const char *const compression_names[] = {"none", "deflate", "shuffle-deflate", NULL};
