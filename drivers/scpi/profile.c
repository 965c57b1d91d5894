#include "scpi/profile.h"

#include <stdlib.h>

const char *const profile_key_names[PROFILE_KEYS] = {
    "identity", "setup", "errors", "arm",    "armed",   "armed_answer", "done",      "done_answer",
    "fetch",    "data",  "type",   "lowest", "highest", "scale",        "zero_code", "offset"};

json_t *scpi_profile_to_json(const struct scpi_profile *profile)
{
    json_t *object = json_object();
    for (size_t key = 0; key < PROFILE_KEYS; key++) {
        const struct names *values = &profile->values[key];
        json_t *list = values->count ? json_array() : NULL;
        for (size_t i = 0; i < values->count; i++)
            json_array_append_new(list, json_string(values->items[i]));
        if (list)
            json_object_set_new(object, profile_key_names[key], list);
    }
    return object;
}

void scpi_profile_free(struct scpi_profile *profile)
{
    for (size_t key = 0; profile && key < PROFILE_KEYS; key++)
        names_free(&profile->values[key]);
    free(profile);
}
