/* What a [cpa] section attacks, once its settings have met the input. */
#pragma once

#include "analyses/analysis.h"
#include "analyses/cpa/model.h"
#include "keys/parts.h"

#define MAX_ATTACKED_BYTES 256

struct target {
    const struct model *model;
    struct model_table table;
    const struct field *text;
    bool has_cipher;
    struct key_route route; /* with a cipher */
    size_t width;           /* the parts of the outer round key, or else the text's bytes */
    size_t guess_count;
};

bool target_open(struct target *target, const struct analysis *analysis, struct error *error);
void target_close(struct target *target);

static inline bool target_is_des(const struct target *target)
{
    return target->has_cipher && target->route.cipher == CIPHER_DES;
}

static inline bool target_has_inner_round(const struct target *target)
{
    return target->has_cipher && route_part_count(target->route) > target->width;
}

static inline const char *target_cipher_name(const struct target *target)
{
    return target->has_cipher ? cipher_names[target->route.cipher] : "none";
}
