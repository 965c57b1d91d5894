#include "cli/key_table.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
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

static struct short_text samples_cell(const json_t *row)
{
    if (!json_is_number(json_object_get(row, "sample_b")))
        return cell(row, "sample", AS_COUNT);
    struct short_text pair = cell(row, "sample_a", AS_COUNT);
    text_append(pair.text, sizeof pair.text, "x%" PRIu64, count_of(row, "sample_b"));
    return pair;
}

static void print_byte(const json_t *row, bool has_known)
{
    char line[160] = "";
    text_append(line, sizeof line, "  %4s  %5s  %7s  %8s  %9s  %7s",
                cell(row, "byte", AS_COUNT).text, cell(row, "guess", AS_BYTE).text,
                cell(row, "r", AS_CORRELATION).text, samples_cell(row).text,
                cell(row, "runner_up", AS_BYTE).text,
                cell(row, "runner_up_r", AS_CORRELATION).text);
    if (has_known)
        text_append(line, sizeof line, "  %5s  %4s", cell(row, "known_guess", AS_BYTE).text,
                    cell(row, "known_rank", AS_COUNT).text);
    if (!flag_of(row, "stands_out") && json_is_number(json_object_get(row, "guess")))
        text_append(line, sizeof line, "  weak");
    append_ties(line, sizeof line, json_object_get(row, "tied"));
    say("%s", line);
}

static void print_bytes(const json_t *round, bool has_known)
{
    say("  byte  guess        r    sample  runner-up        r%s", has_known ? "  known  rank" : "");
    const json_t *bytes = json_object_get(round, "bytes");
    for (size_t i = 0; i < json_array_size(bytes); i++)
        print_byte(json_array_get(bytes, i), has_known);
    say_nothing();
}

static bool has_verdict(const json_t *cpa, const char *verdict)
{
    return strcmp(text_of(cpa, "verdict"), verdict) == 0;
}

static void print_round_key(const json_t *cpa)
{
    const char *round_key = text_of(cpa, "round_key");
    const uint64_t round = count_of(cpa, "round");
    if (!*round_key || strcmp(round_key, text_of(cpa, "key")) == 0)
        return;
    if (json_is_null(json_object_get(cpa, "round")))
        say("  Best guesses:   %s", round_key);
    else
        say("  %-15s %s (round %" PRIu64 ")",
            round > 1 ? "Last round key:" : "Round key:", round_key, round);
}

static void print_key(const json_t *cpa)
{
    const char *key = text_of(cpa, "key");
    const uint64_t tried = count_of(cpa, "enumerated");
    if (!*key)
        say_wrapped("  No key:         ", text_of(cpa, "reason"));
    else if (has_verdict(cpa, "verified"))
        say("  Key found:      %s (verified against stored texts)", key);
    else if (has_verdict(cpa, "confirmed"))
        say("  Key found:      %s (it is the known key)", key);
    else if (json_is_false(json_object_get(cpa, "verified")))
        say("  WRONG key:      %s (it does not fit the stored texts)", key);
    else if (has_verdict(cpa, "candidate"))
        say("  Candidate key:  %s (unverified: no text pairs)", key);
    else
        say("  No key:         the best guesses give %s, but %s", key,
            !*text_of(cpa, "known_key")              ? "they do not all stand out"
            : strcmp(key, text_of(cpa, "known_key")) ? "it is not the known key"
                                                     : "the data is too thin to tell");
    if (tried)
        say("  Enumeration:    %s %s%s",
            has_verdict(cpa, "verified") ? "the key was candidate" : "no key among",
            grouped(tried).text,
            json_is_object(json_object_get(cpa, "second_round")) ? ", varying the second round only"
                                                                 : "");
}

static void print_known_key(const json_t *cpa)
{
    const json_t *rounds[] = {cpa, json_object_get(cpa, "second_round")};
    const json_t *bits = json_object_get(cpa, "rank_bits");
    size_t first = 0;
    size_t count = 0;
    for (size_t round = 0; round < COUNT_OF(rounds); round++) {
        const json_t *bytes = json_object_get(rounds[round], "bytes");
        for (size_t i = 0; i < json_array_size(bytes); i++, count++) {
            const json_t *rank = json_object_get(json_array_get(bytes, i), "known_rank");
            first += json_is_integer(rank) && json_integer_value(rank) == 0;
        }
    }
    say("  Known key:      %s (%zu of %zu bytes rank first)", text_of(cpa, "known_key"), first,
        count);
    say("  Its rank:       %.1f to %.1f bits, of the %g that were ranked",
        json_number_value(json_array_get(bits, 0)), json_number_value(json_array_get(bits, 1)),
        number_of(cpa, "ranked_bits"));
}

static void print_convergence(const json_t *convergence)
{
    const uint64_t traces = count_of(convergence, "first_from");
    const char *key = text_of(convergence, "of_key");
    if (traces)
        say("  Convergence:    the %s key stays first from %s traces%s", key, grouped(traces).text,
            flag_of(convergence, "stopped_early") ? "; the pass stopped once it verified" : "");
    else
        say("  Convergence:    the %s key does not end in first place", key);
}

static void print_verdict(const json_t *cpa)
{
    char line[256] = "";
    text_append(line, sizeof line, "%s", text_of(cpa, "verdict"));
    if (*text_of(cpa, "doubt"))
        text_append(line, sizeof line, ", since %s", text_of(cpa, "doubt"));
    if (*text_of(cpa, "expect"))
        text_append(line, sizeof line, "; expect = %s is %s", text_of(cpa, "expect"),
                    flag_of(cpa, "expect_met") ? "met" : "NOT met");
    if (json_is_number(json_object_get(cpa, "min_rank_bits")))
        text_append(line, sizeof line, " (it takes a rank above %g bits)",
                    number_of(cpa, "min_rank_bits"));
    say("  Verdict:        %s", line);
}

void print_key_table(const json_t *cpa)
{
    const bool has_known = *text_of(cpa, "known_key") != '\0';
    const json_t *second_round = json_object_get(cpa, "second_round");
    const json_t *convergence = json_object_get(cpa, "convergence");
    print_bytes(cpa, has_known);
    if (json_is_object(second_round)) {
        say("  Then round key %" PRIu64 ", on %s traces:", count_of(second_round, "round"),
            grouped(count_of(second_round, "traces_used")).text);
        print_bytes(second_round, has_known);
    }
    print_round_key(cpa);
    print_key(cpa);
    if (has_known)
        print_known_key(cpa);
    if (json_is_object(convergence))
        print_convergence(convergence);
    print_verdict(cpa);
}
