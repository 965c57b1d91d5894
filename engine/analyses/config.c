#include "analyses/config.h"

#include <stddef.h>

const char *const cipher_choice_names[] = {"aes128", "aes192", "aes256", "des", "none", NULL};
const char *const polarity_names[] = {"both", "positive", "negative", NULL};
const char *const key_expectation_names[] = {"key", "no-key", NULL};
const char *const leak_expectation_names[] = {"leak", "no-leak", NULL};

const char *cpa_own_window_key(const struct cpa_config *config, size_t byte)
{
    return config->byte_samples[byte].given           ? "samples"
           : config->byte_pair_windows[0][byte].given ? "window_a"
           : config->byte_pair_windows[1][byte].given ? "window_b"
                                                      : NULL;
}
