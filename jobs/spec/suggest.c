#include "spec/suggest.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/range.h"
#include "base/text.h"

#define COMPARED 48 /* characters; no valid name is longer */

static bool alike(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, substitutions and swaps of neighbours each count 1. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows = strnlen(a, COMPARED);
    size_t columns = strnlen(b, COMPARED);
    size_t cost[COMPARED + 1][COMPARED + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = min_u64(min_u64(cost[i - 1][j], cost[i][j - 1]) + 1,
                                 cost[i - 1][j - 1] + !alike(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                cost[i][j] = min_u64(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

void suggestion_offer(struct suggestion *suggestion, const char *name)
{
    text_append(suggestion->all, sizeof suggestion->all, "%s%s", *suggestion->all ? ", " : "",
                name);

    const char *wrong = suggestion->wrong;
    size_t distance = edit_distance(wrong, name);
    bool near = distance <= max_u64(1, min_u64(strlen(wrong), strlen(name)) / 3) ||
                strcasestr(wrong, name) || (strlen(wrong) >= 3 && strcasestr(name, wrong));
    if (near && (!suggestion->nearest || distance < suggestion->distance)) {
        suggestion->nearest = name;
        suggestion->distance = distance;
    }
}

const char *suggestion_text(struct suggestion *suggestion)
{
    if (suggestion->nearest)
        snprintf(suggestion->text, sizeof suggestion->text, "did you mean %s?",
                 suggestion->nearest);
    else
        snprintf(suggestion->text, sizeof suggestion->text, "choose from %s", suggestion->all);
    return suggestion->text;
}
