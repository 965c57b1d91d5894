#include "analyses/config.h"

#include <stddef.h>

const char *const cpa_model_names[] = {"sbox_hw",    "sbox_lsb",     "sbox_msb", "ptkey_hw",
                                       "invsbox_hw", "lastround_hw", NULL};
const char *const polarity_names[] = {"both", "positive", "negative", NULL};
