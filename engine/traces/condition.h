/* The syntax of `where`, parsed into steps for a stack of truth values. */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define CONDITION_MAX_STEPS 4096
/* Each level of nesting keeps at most two values waiting, so 64 bits can be the stack. */
#define CONDITION_MAX_DEPTH 30

/* A comparison is the set of outcomes that satisfy it. */
enum outcome {
    OUTCOME_LESS = 1,
    OUTCOME_EQUAL = 2,
    OUTCOME_GREATER = 4,
    OUTCOME_UNORDERED = 8,
};
#define OUTCOMES_UNEQUAL (OUTCOME_LESS | OUTCOME_GREATER | OUTCOME_UNORDERED)

/* A stretch of the condition's text. */
struct token {
    const char *text;
    int length;
};

struct step {
    enum {
        STEP_COMPARE,
        STEP_NOT,
        STEP_AND,
        STEP_OR
    } kind;
    struct token field, value;
    bool has_index;
    uint64_t index;
    unsigned outcomes;
};

/* Set `text` and `setting`, which are borrowed, and zero the rest. */
struct condition {
    const char *text, *setting;
    struct step *steps; /* in postfix order; free() them, also after a failure */
    size_t step_count;
};

bool condition_parse(struct condition *condition, struct error *error);

/* Shows the place in the text, and then the cause. */
void condition_error(const struct condition *condition, const char *place, struct error *error,
                     const char *format, ...) PRINTF_LIKE(4);
#define fail_condition(...) (condition_error(__VA_ARGS__), false)

/* A value may be a number, hex bytes, or both. False or 0 where it is not. */
bool token_number(struct token token, long double *number);
size_t token_bytes(struct token token, uint8_t *bytes, size_t capacity);
