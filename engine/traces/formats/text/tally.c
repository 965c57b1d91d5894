#include "traces/formats/text/tally.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "traces/field.h"

#define SPREADSHEET_DIGITS 15
#define FEWEST_BYTES_OF_A_BLOCK 8
#define SPREADSHEET_REMEDY                                                                         \
    "a spreadsheet takes hex for a number, drops its leading zeros and rounds it, so save the "    \
    "original again with that column formatted as text"

struct bad_cell bad_cell_at(const struct cursor *cursor, uint64_t column)
{
    struct bad_cell bad = {.line = cursor->row.line, .column = column};
    snprintf(bad.text, sizeof bad.text, "%.60s", cursor->cell);
    return bad;
}

static void note(struct bad_cell *first, const struct cursor *cursor, uint64_t column)
{
    if (!first->line)
        *first = bad_cell_at(cursor, column);
}

/* Hex with no letters that was kept to a spreadsheet's precision, and then shown in full. */
static bool was_rounded(const char *cell)
{
    size_t length = strspn(cell, DECIMAL_DIGITS);
    return !cell[length] && length >= 2 * SPREADSHEET_DIGITS && cell[0] != '0' &&
           strspn(cell + SPREADSHEET_DIGITS, "0") == length - SPREADSHEET_DIGITS &&
           strspn(cell + SPREADSHEET_DIGITS - 2, "0") < 2 && strspn(cell, (char[]){cell[0], 0}) < 8;
}

static void tally_hex(struct tally *tally, const struct column_run *run,
                      const struct cursor *cursor, uint64_t column, bool is_number)
{
    const char *cell = cursor->cell;
    uint8_t bytes[MAX_FIELD_WIDTH];
    if (column == run->first)
        tally->row_width = 0;
    size_t count = parse_hex(cell, bytes, sizeof bytes - tally->row_width);
    if (!count)
        note(&tally->not_hex, cursor, column);
    if (was_rounded(cell))
        note(&tally->rounded, cursor, column);
    tally->surely_hex |= count && (!is_number || (cell[0] == '0' && cell[1]) || count > 1);
    tally->any_lone_digit |= count && !cell[1];
    tally->row_width += count;
    if (column + 1 < run->first + run->count || tally->not_hex.line)
        return;
    if (!tally->hex_width)
        tally->hex_width = tally->row_width;
    if (tally->row_width != tally->hex_width && !tally->uneven.line) {
        tally->uneven = bad_cell_at(cursor, column);
        tally->uneven_width = tally->row_width;
    }
}

void tally_cell(struct tally *tally, const struct column_run *run, const struct cursor *cursor,
                uint64_t column, const struct number *number)
{
    tally->any_content |= cursor->cell[0] != '\0';
    tally->any_number |= number != NULL;
    if (!number) {
        note(&tally->not_number, cursor, column);
    } else if (!number->is_whole) {
        tally->any_fraction = true;
    } else {
        uint64_t *extreme = number->negative ? &tally->most_negative : &tally->largest;
        *extreme = max_u64(*extreme, number->magnitude);
    }
    if (!run->is_samples && !tally->not_hex.line)
        tally_hex(tally, run, cursor, column, number != NULL);
}

static enum value_type narrowest_type(const struct tally *tally, bool for_samples, bool is_part)
{
    bool is_exact_in_double = max_u64(tally->largest, tally->most_negative) <= (uint64_t)1 << 53;
    if (tally->any_fraction || (is_part && is_exact_in_double))
        return VALUE_F64;
    for (enum value_type type = VALUE_U8; type <= (for_samples ? VALUE_I32 : VALUE_I64); type++) {
        uint64_t largest = UINT64_MAX >> (64 - 8 * value_size(type) + value_is_signed(type));
        if (tally->largest <= largest &&
            tally->most_negative <= (value_is_signed(type) ? largest + 1 : 0))
            return type;
    }
    return VALUE_F64;
}

static bool is_cipher_data(const struct column_run *run)
{
    return run->field && field_name_is_cipher_data(run->field);
}

/* A key may be written a byte to a line. Otherwise one column is a block in hex. */
static bool must_be_hex(const struct column_run *run, const struct table *table)
{
    bool may_be_key =
        strcmp(run->field, "key") == 0 && is_key_size(table->rows) && table->columns == 1;
    return run->count == 1 && !run->has_brackets && !may_be_key;
}

static char *describe_hex_fault(const struct tally *tally, const struct table *table,
                                struct error *error)
{
    const char *path = table->file.path;
    const struct bad_cell *bad = tally->not_hex.line ? &tally->not_hex : &tally->rounded;
    if (tally->uneven.line)
        return text_format(
            error,
            "%s:%" PRIu64 ": '%s' makes %" PRIu64 " bytes, but the first row has %" PRIu64
            "; " SPREADSHEET_REMEDY ", or correct the line",
            path, tally->uneven.line, tally->uneven.text, tally->uneven_width, tally->hex_width);
    if (!bad->line)
        return text_format(error,
                           "%s:%" PRIu64
                           ": these are short numbers, not blocks in hex; " SPREADSHEET_REMEDY,
                           path, table->data.line);
    const char *digits = bad->text + (strncasecmp(bad->text, "0x", 2) == 0 ? 2 : 0);
    bool was_hex = digits[0] && !digits[strspn(digits, DECIMAL_DIGITS "abcdefABCDEF.,+")];
    return text_format(error, "%s:%" PRIu64 ": '%s' is not a block of up to %d bytes in hex; %s",
                       path, bad->line, bad->text, MAX_FIELD_WIDTH,
                       was_hex ? SPREADSHEET_REMEDY : "correct that line");
}

static char *describe_fault(const struct tally *tally, const struct column_run *run,
                            const struct table *table, struct error *error)
{
    const struct bad_cell *bad = &tally->not_number;
    if (is_cipher_data(run)
            ? must_be_hex(run, table) || tally->surely_hex
            : tally->surely_hex && bad->line < tally->not_hex.line + tally->uneven.line)
        return describe_hex_fault(tally, table, error);
    if (!bad->line)
        return text_format(error,
                           "%s:%" PRIu64 ": bytes of two digits and no letters are either hex or "
                           "decimal; write hex with 0x or without spaces, and decimals as 12.0",
                           table->file.path, table->data.line);
    return text_format(error,
                       "%s:%" PRIu64 ": column %" PRIu64 " holds '%s', which is neither a number "
                       "nor hex; correct that line",
                       table->file.path, bad->line, bad->column, bad->text);
}

static enum coding choose_coding(const struct tally *tally, const struct column_run *run,
                                 const struct table *table)
{
    bool numbers = !tally->not_number.line;
    bool hex = !tally->not_hex.line && !tally->uneven.line && !tally->rounded.line;
    if (!is_cipher_data(run))
        return numbers ? CODING_NUMBERS : hex ? CODING_HEX : CODING_NONE;
    if (must_be_hex(run, table))
        return hex && (!numbers || tally->hex_width >= FEWEST_BYTES_OF_A_BLOCK) ? CODING_HEX
                                                                                : CODING_NONE;
    if (hex && tally->surely_hex)
        return CODING_HEX;
    return numbers && (!hex || tally->any_lone_digit) ? CODING_NUMBERS : CODING_NONE;
}

bool tally_settle(const struct tally *tally, struct column_run *run, const struct table *table,
                  bool is_part, struct error *error)
{
    run->coding = choose_coding(tally, run, table);
    run->width = run->coding == CODING_HEX ? tally->hex_width : run->count;
    run->type = run->coding == CODING_HEX
                    ? VALUE_U8
                    : narrowest_type(tally, run->is_samples, is_part && !is_cipher_data(run));
    if (run->coding != CODING_NONE || !tally->any_content)
        return true;
    run->fault = describe_fault(tally, run, table, error);
    /* Without names, a sample that is missing from the first row looks like a column of text. */
    if (run->fault && !table->names.line && !run->field && tally->any_number && !run->starts_as_hex)
        return fail_input(error, "%s", run->fault);
    return run->fault != NULL;
}
