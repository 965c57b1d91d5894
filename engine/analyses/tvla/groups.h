/* Which of a t-test's two groups each trace is in. */
#pragma once

#include "analyses/intermediate.h"

/* Zero-initialise to begin. */
struct groups {
    struct grouping grouping;
    enum {
        BY_LABEL,
        BY_FIXED_VALUE,
        BY_BIT,
    } rule;
    const struct field *field;
    uint8_t fixed[MAX_FIELD_WIDTH];
    struct intermediate value;
    size_t byte;
    uint64_t sizes[2];
};

/* Finds the rule, and refuses a bad label or a group that is too small. */
bool groups_open(struct groups *groups, const struct analysis *analysis, struct error *error);
/* Again, once more traces may have been left out. */
bool groups_deal(struct groups *groups, const struct analysis *analysis, struct error *error);
void groups_close(struct groups *groups);
/* A new {"by", "fixed", "byte", "sizes"}. */
json_t *groups_describe(const struct groups *groups);
