#include "traces/condition.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "traces/trace_set.h"

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold any 64-bit integer");

#define SHOWN_LENGTH 40

struct parser {
    struct condition *condition;
    const char *next;
    unsigned depth;
    struct error *error;
};

void condition_error(const struct condition *condition, const char *place, struct error *error,
                     const char *format, ...)
{
    char cause[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    error_set(error, ERROR_INPUT, condition->setting, "%s", cause);
    if (*place)
        error_prefix(error, "at character %td of the condition ('%.*s%s')",
                     place - condition->text + 1, SHOWN_LENGTH, place,
                     strlen(place) > SHOWN_LENGTH ? "..." : "");
    else
        error_prefix(error, "at the end of the condition");
}

bool token_number(struct token token, long double *number)
{
    char *end = NULL;
    *number = strtold(token.text, &end);
    return token.length > 0 && end == token.text + token.length && isfinite(*number);
}

size_t token_bytes(struct token token, uint8_t *bytes, size_t capacity)
{
    char text[4 * MAX_FIELD_WIDTH];
    int quote = token.text[0] == '"' || token.text[0] == '\'';
    int length = snprintf(text, sizeof text, "%.*s", token.length - 2 * quote, token.text + quote);
    return (size_t)length < sizeof text ? hex_decode(text, bytes, capacity) : 0;
}

static bool is_name_character(char character)
{
    return isalnum((unsigned char)character) || character == '_' || (character & 0x80);
}

static void skip_spaces(struct parser *parser)
{
    while (isspace((unsigned char)*parser->next))
        parser->next++;
}

static bool take(struct parser *parser, const char *word)
{
    skip_spaces(parser);
    size_t length = strlen(word);
    bool found = strncasecmp(parser->next, word, length) == 0 &&
                 !(is_name_character(word[0]) && is_name_character(parser->next[length]));
    parser->next += found ? length : 0;
    return found;
}

static struct token take_name(struct parser *parser)
{
    skip_spaces(parser);
    const char *start = parser->next;
    while (is_name_character(*parser->next) ||
           (parser->next > start && (*parser->next == '-' || *parser->next == '.')))
        parser->next++;
    return (struct token){start, (int)(parser->next - start)};
}

static struct token take_value(struct parser *parser)
{
    skip_spaces(parser);
    const char *start = parser->next;
    const char *closing = *start == '"' || *start == '\'' ? strchr(start + 1, *start) : NULL;
    if (closing)
        parser->next = closing + 1;
    while (!closing && *parser->next &&
           (is_name_character(*parser->next) || strchr(".+-", *parser->next)))
        parser->next++;
    return (struct token){start, (int)(parser->next - start)};
}

static bool expected(struct parser *parser, const char *place, const char *what)
{
    return fail_condition(parser->condition, place, parser->error,
                          "expected %s; write it like: group == 1 and plaintext[0] < 16", what);
}

static bool emit(struct parser *parser, struct step step)
{
    struct condition *condition = parser->condition;
    if (condition->step_count == CONDITION_MAX_STEPS)
        return fail_condition(condition, parser->next, parser->error,
                              "more than %d comparisons and operators; select by a field instead",
                              CONDITION_MAX_STEPS);
    condition->steps[condition->step_count++] = step;
    return true;
}

static bool parse_index(struct parser *parser, struct step *step)
{
    step->has_index = take(parser, "[");
    if (!step->has_index)
        return true;
    skip_spaces(parser);
    if (!isdigit((unsigned char)*parser->next))
        return expected(parser, parser->next, "an index, counted from 0");
    char *end = NULL;
    step->index = strtoull(parser->next, &end, 10);
    parser->next = end;
    return take(parser, "]") || expected(parser, parser->next, "']'");
}

static unsigned take_comparison(struct parser *parser)
{
    static const struct {
        const char *sign;
        unsigned outcomes;
    } comparisons[] = {
        {"==", OUTCOME_EQUAL},
        {"!=", OUTCOMES_UNEQUAL},
        {"<=", OUTCOME_LESS | OUTCOME_EQUAL},
        {">=", OUTCOME_GREATER | OUTCOME_EQUAL},
        {"<", OUTCOME_LESS},
        {">", OUTCOME_GREATER},
        {"=", OUTCOME_EQUAL},
    };
    for (size_t i = 0; i < COUNT_OF(comparisons); i++) {
        if (take(parser, comparisons[i].sign))
            return comparisons[i].outcomes;
    }
    return 0;
}

static bool parse_comparison(struct parser *parser)
{
    struct step step = {.kind = STEP_COMPARE, .field = take_name(parser)};
    if (!step.field.length || isdigit((unsigned char)step.field.text[0]))
        return expected(parser, step.field.text, "the name of a field");
    if (!parse_index(parser, &step))
        return false;
    step.outcomes = take_comparison(parser);
    if (!step.outcomes)
        return expected(parser, parser->next, "one of == != < <= > >=");
    step.value = take_value(parser);
    long double number = 0;
    uint8_t bytes[MAX_FIELD_WIDTH];
    if (!step.value.length ||
        !(token_number(step.value, &number) || token_bytes(step.value, bytes, sizeof bytes)))
        return expected(parser, step.value.text, "a number, or bytes in hex");
    return emit(parser, step);
}

static bool parse_alternatives(struct parser *parser);

static bool parse_operand(struct parser *parser)
{
    bool negated = take(parser, "not") || take(parser, "!");
    if (!negated && !take(parser, "("))
        return parse_comparison(parser);
    if (++parser->depth > CONDITION_MAX_DEPTH)
        return fail_condition(parser->condition, parser->next, parser->error,
                              "nested more than %d deep; simplify it", CONDITION_MAX_DEPTH);
    bool ok = negated ? parse_operand(parser) && emit(parser, (struct step){.kind = STEP_NOT})
                      : parse_alternatives(parser) &&
                            (take(parser, ")") || expected(parser, parser->next, "')'"));
    parser->depth--;
    return ok;
}

static bool parse_conjunction(struct parser *parser)
{
    bool ok = parse_operand(parser);
    while (ok && (take(parser, "and") || take(parser, "&&")))
        ok = parse_operand(parser) && emit(parser, (struct step){.kind = STEP_AND});
    return ok;
}

static bool parse_alternatives(struct parser *parser)
{
    bool ok = parse_conjunction(parser);
    while (ok && (take(parser, "or") || take(parser, "||")))
        ok = parse_conjunction(parser) && emit(parser, (struct step){.kind = STEP_OR});
    return ok;
}

bool condition_parse(struct condition *condition, struct error *error)
{
    /* No step takes less than a character. */
    condition->steps = allocate(min_u64(strlen(condition->text), CONDITION_MAX_STEPS),
                                sizeof *condition->steps, error);
    struct parser parser = {condition, condition->text, 0, error};
    return condition->steps && parse_alternatives(&parser) &&
           (!*parser.next || expected(&parser, parser.next, "'and', 'or' or the end"));
}
