#include "analyses/config.h"

#include <stddef.h>

const char *const cipher_choice_names[] = {"aes128", "aes192", "aes256", "des", "none", NULL};
const char *const polarity_names[] = {"both", "positive", "negative", NULL};
const char *const key_expectation_names[] = {"key", "no-key", NULL};
