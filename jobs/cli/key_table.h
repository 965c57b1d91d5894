#pragma once

#include <jansson.h>

/* The key bytes of one CPA result, then the verdict on the key. */
void print_key_table(const json_t *cpa);
