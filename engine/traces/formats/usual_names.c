#include "traces/formats/usual_names.h"

#include <strings.h>

/* Counting from 1; 0 if it is not in the list. */
static size_t position_in(const char *const *names, const char *name)
{
    for (size_t i = 0; names[i]; i++) {
        if (strcasecmp(names[i], name) == 0)
            return i + 1;
    }
    return 0;
}

bool is_usual_trace_name(const char *name)
{
    static const char *const names[] = {"traces",  "trace",     "trace_array", "waves",
                                        "wave",    "waveforms", "leakages",    "leakage",
                                        "samples", "power",     NULL};
    return position_in(names, name);
}

bool is_usual_metadata_name(const char *name)
{
    static const char *const names[] = {"metadata", "values", NULL};
    return position_in(names, name);
}

struct usual_field usual_field_for(const char *name, enum direction direction)
{
    enum {
        MOST_NAMES = 8
    };
    static const struct {
        const char *when_encrypting, *when_decrypting;
        const char *names[MOST_NAMES];
    } fields[] = {
        {"plaintext", "plaintext", {"plaintext", "plaintexts", "plain_text", "plain", "pt"}},
        {"ciphertext", "ciphertext", {"ciphertext", "ciphertexts", "cipher_text", "cipher", "ct"}},
        {"key", "key", {"key", "keys", "keylist", "known_key", "knownkey"}},
        {"group", "group", {"group", "groups"}},
        {"plaintext", "ciphertext", {"textin", "textins", "textin_array", "input", "inputs"}},
        {"ciphertext", "plaintext", {"textout", "textouts", "textout_array", "output", "outputs"}},
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        size_t position = position_in(fields[i].names, name);
        if (position)
            return (struct usual_field){direction == DIRECTION_DECRYPT ? fields[i].when_decrypting
                                                                       : fields[i].when_encrypting,
                                        i * MOST_NAMES + position};
    }
    return (struct usual_field){0};
}
