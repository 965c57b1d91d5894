#include "cli/key_table.h"

#include <inttypes.h>

#include "cli/terminal.h"

#define MAX_TIES_SHOWN 4

enum cell_style {
    AS_BYTE,
    AS_COUNT,
    AS_CORRELATION,
};

static struct short_text cell(const json_t *row, const char *key, enum cell_style style)
{
    struct short_text shown = {""};
    if (!json_is_number(json_object_get(row, key)))
        text_append(shown.text, sizeof shown.text, "-");
    else if (style == AS_CORRELATION)
        text_append(shown.text, sizeof shown.text, "%+.4f", number_of(row, key));
    else
        text_append(shown.text, sizeof shown.text, style == AS_BYTE ? "%02" PRIx64 : "%" PRIu64,
                    count_of(row, key));
    return shown;
}

static void append_ties(char *line, size_t size, const json_t *tied)
{
    size_t count = json_array_size(tied);
    if (count > MAX_TIES_SHOWN) {
        text_append(line, size, "  %zu guesses tie", count);
        return;
    }
    for (size_t i = 0; i < count; i++)
        text_append(line, size, "%s %02x",
                    i ? "" : "  tie:", (unsigned)json_integer_value(json_array_get(tied, i)));
}

static void print_byte(const json_t *row, bool has_known)
{
    char line[160] = "";
    text_append(line, sizeof line, "  %4s  %5s  %7s  %8s  %9s  %7s",
                cell(row, "byte", AS_COUNT).text, cell(row, "guess", AS_BYTE).text,
                cell(row, "r", AS_CORRELATION).text, cell(row, "sample", AS_COUNT).text,
                cell(row, "runner_up", AS_BYTE).text,
                cell(row, "runner_up_r", AS_CORRELATION).text);
    if (has_known)
        text_append(line, sizeof line, "  %5s  %4s", cell(row, "known_guess", AS_BYTE).text,
                    cell(row, "known_rank", AS_COUNT).text);
    append_ties(line, sizeof line, json_object_get(row, "tied"));
    say("%s", line);
}

/* Only stored texts make a key found: a match with the known key is reported as just that. */
static void print_verdict(const json_t *cpa)
{
    const char *key = text_of(cpa, "key");
    const json_t *verified = json_object_get(cpa, "verified");
    if (count_of(cpa, "round") > 0 && *text_of(cpa, "round_key"))
        say("  Last round key: %s (round %" PRIu64 ")", text_of(cpa, "round_key"),
            count_of(cpa, "round"));
    if (!*key)
        say_wrapped("  No key:         ",
                    *text_of(cpa, "reason") ? text_of(cpa, "reason") : "undecided");
    else if (json_is_true(verified))
        say("  Key found:      %s (verified against stored texts)", key);
    else if (json_is_false(verified))
        say("  WRONG key:      %s (it does not fit the stored texts)", key);
    else
        say("  Candidate key:  %s (unverified: no text pairs)", key);
}

static void print_known_key(const json_t *cpa)
{
    const json_t *bytes = json_object_get(cpa, "bytes");
    size_t first = 0;
    for (size_t i = 0; i < json_array_size(bytes); i++) {
        const json_t *rank = json_object_get(json_array_get(bytes, i), "known_rank");
        first += json_is_integer(rank) && json_integer_value(rank) == 0;
    }
    say("  Known key:      %s (%zu of %zu bytes rank first)", text_of(cpa, "known_key"), first,
        json_array_size(bytes));
}

void print_key_table(const json_t *cpa)
{
    bool has_known = *text_of(cpa, "known_key") != '\0';
    say("  byte  guess        r    sample  runner-up        r%s", has_known ? "  known  rank" : "");
    const json_t *bytes = json_object_get(cpa, "bytes");
    for (size_t i = 0; i < json_array_size(bytes); i++)
        print_byte(json_array_get(bytes, i), has_known);
    say_nothing();
    print_verdict(cpa);
    if (has_known)
        print_known_key(cpa);
}
