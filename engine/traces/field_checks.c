#include "traces/field_checks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cipher/aes.h"

#define BATCH_ROWS 4096
#define BATCHES_PER_WORKER 4
#define LISTED_RANGES 100
#define RANGES_IN_MESSAGE 5
/* Fewer values than this, a group label say, are often all zero for good reason. */
#define TELLING_ZEROS 8

/* A trace gets the first that applies. */
enum fault {
    FAULT_NONE,
    FAULT_ZERO_FIELDS,
    FAULT_WRONG_CIPHERTEXT,
    FAULT_COUNT,
};

static const struct {
    const char *kind, *symptom, *advice;
} faults[FAULT_COUNT] = {
    [FAULT_ZERO_FIELDS] = {"zero_fields", "every field is zero",
                           "such rows were probably never captured"},
    [FAULT_WRONG_CIPHERTEXT] = {"wrong_ciphertext",
                                "the ciphertext is not AES-128 of the key and the plaintext",
                                "unless the cipher is another, those fields are wrong"},
};

enum {
    KEY,
    PLAINTEXT,
    CIPHERTEXT,
    AES_FIELDS
};

struct checker {
    struct read_scratch scratch;
    struct buffer values[AES_FIELDS];
};

struct checks {
    const struct trace_set *set;
    struct array *aes_fields[AES_FIELDS]; /* all NULL unless all are there */
    bool zeros_tell;
    struct checker *checkers;
    struct range round;
    uint8_t *faults; /* of the round's rows */
};

struct finding {
    uint64_t count;
    struct range ranges[LISTED_RANGES];
    size_t range_count;
};

static bool read_rows(struct array *array, struct range rows, struct buffer *values,
                      struct read_scratch *scratch, struct error *error)
{
    return buffer_reserve(values, range_length(rows) * array->columns * value_size(array->type),
                          error) &&
           array_read(array, rows, (struct range){0, array->columns}, values->data, scratch, error);
}

/* A key from the job says nothing about what was captured. */
static bool is_captured(const struct field *field)
{
    return !field->named_by_job || strcmp(field->name, "key") != 0;
}

static bool find_zero_fields(const struct checks *checks, struct checker *checker,
                             struct range rows, uint8_t *found, struct error *error)
{
    size_t count = range_length(rows);
    memset(found, FAULT_ZERO_FIELDS, count);
    for (size_t i = 0; i < checks->set->field_count && memchr(found, FAULT_ZERO_FIELDS, count);
         i++) {
        struct array *array = checks->set->fields[i].values;
        if (!is_captured(&checks->set->fields[i]))
            continue;
        if (!read_rows(array, rows, checker->values, &checker->scratch, error))
            return false;
        for (size_t row = 0; row < count; row++) {
            for (size_t j = 0; found[row] && j < array->columns; j++) {
                if (value_at(checker->values->data, array->type, row * array->columns + j) != 0)
                    found[row] = FAULT_NONE;
            }
        }
    }
    return true;
}

/* False if a value is no byte. int8 is taken as the bytes that it is. */
static bool take_block(const void *values, enum value_type type, size_t row, uint8_t *block)
{
    if (value_size(type) == 1) {
        memcpy(block, (const uint8_t *)values + row * AES_BLOCK, AES_BLOCK);
        return true;
    }
    for (size_t i = 0; i < AES_BLOCK; i++) {
        double value = value_at(values, type, row * AES_BLOCK + i);
        block[i] = (uint8_t)(value >= 0 && value <= UINT8_MAX ? value : 0);
        if (block[i] != value)
            return false;
    }
    return true;
}

static bool find_wrong_ciphertexts(const struct checks *checks, struct checker *checker,
                                   struct range rows, uint8_t *found, struct error *error)
{
    for (size_t i = 0; i < AES_FIELDS; i++) {
        if (!read_rows(checks->aes_fields[i], rows, &checker->values[i], &checker->scratch, error))
            return false;
    }
    struct aes128 aes;
    uint8_t blocks[AES_FIELDS][AES_BLOCK] = {0};
    aes128_expand(&aes, blocks[KEY]);
    for (size_t row = 0; row < range_length(rows); row++) {
        bool are_bytes = true;
        for (size_t i = 0; i < AES_FIELDS; i++)
            are_bytes &=
                take_block(checker->values[i].data, checks->aes_fields[i]->type, row, blocks[i]);
        if (memcmp(aes.round_keys[0], blocks[KEY], AES_BLOCK) != 0)
            aes128_expand(&aes, blocks[KEY]);
        uint8_t expected[AES_BLOCK];
        aes128_encrypt(&aes, blocks[PLAINTEXT], expected);
        if (!found[row] && (!are_bytes || memcmp(expected, blocks[CIPHERTEXT], AES_BLOCK) != 0))
            found[row] = FAULT_WRONG_CIPHERTEXT;
    }
    return true;
}

static bool check_batch(void *context, size_t index, unsigned worker, struct error *error)
{
    const struct checks *checks = context;
    struct checker *checker = &checks->checkers[worker];
    struct range rows = range_piece(checks->round, BATCH_ROWS, index);
    uint8_t *found = checks->faults + (rows.begin - checks->round.begin);
    memset(found, FAULT_NONE, range_length(rows));
    if ((!checks->zeros_tell || find_zero_fields(checks, checker, rows, found, error)) &&
        (!checks->aes_fields[KEY] || find_wrong_ciphertexts(checks, checker, rows, found, error)))
        return true;
    memset(found, FAULT_NONE, range_length(rows));
    return error->kind == ERROR_INPUT;
}

static void choose_checks(struct checks *checks)
{
    const struct trace_set *set = checks->set;
    uint64_t values = 0;
    for (size_t i = 0; i < set->field_count; i++)
        values += is_captured(&set->fields[i]) ? set->fields[i].values->columns : 0;
    checks->zeros_tell = values >= TELLING_ZEROS;

    static const char *const names[AES_FIELDS] = {"key", "plaintext", "ciphertext"};
    struct array *found[AES_FIELDS];
    for (size_t i = 0; i < AES_FIELDS; i++) {
        const struct field *field = trace_set_field(set, names[i]);
        if (!field || field->values->columns != AES_BLOCK)
            return;
        found[i] = field->values;
    }
    memcpy(checks->aes_fields, found, sizeof found);
}

static void note_row(struct finding *finding, uint64_t row)
{
    finding->count++;
    if (finding->range_count && finding->ranges[finding->range_count - 1].end == row)
        finding->ranges[finding->range_count - 1].end++;
    else if (finding->range_count < LISTED_RANGES)
        finding->ranges[finding->range_count++] = (struct range){row, row + 1};
}

static bool report(const char *path, enum fault fault, const struct finding *finding,
                   json_t *problems, struct error *error)
{
    json_t *ranges = json_array();
    char named[256] = "";
    for (size_t i = 0; i < finding->range_count; i++) {
        struct range range = finding->ranges[i];
        json_array_append_new(ranges,
                              json_pack("[II]", (json_int_t)range.begin, (json_int_t)range.end));
        if (i < RANGES_IN_MESSAGE)
            text_append(named, sizeof named, "%s%" PRIu64, i ? ", " : "", range.begin);
        if (i < RANGES_IN_MESSAGE && range_length(range) > 1)
            text_append(named, sizeof named, ":%" PRIu64, range.end);
    }
    char *message =
        text_format(error, "%s: %s in %" PRIu64 " trace%s (%s%s); %s", path, faults[fault].symptom,
                    finding->count, finding->count == 1 ? "" : "s", named,
                    finding->range_count > RANGES_IN_MESSAGE ? ", ..." : "", faults[fault].advice);
    json_t *problem =
        json_pack("{s:s, s:o, s:I, s:o}", "kind", faults[fault].kind, "message", json_text(message),
                  "count", (json_int_t)finding->count, "traces", ranges);
    free(message);
    return json_array_append_new(problems, problem) == 0 || fail_run(error, "out of memory");
}

bool check_fields(const struct trace_set *set, struct range rows, json_t *problems,
                  struct pool *pool, struct monitor *monitor, struct error *error)
{
    unsigned workers = pool_size(pool);
    uint64_t round_rows = (uint64_t)workers * BATCHES_PER_WORKER * BATCH_ROWS;
    struct checks checks = {.set = set,
                            .checkers = allocate(workers, sizeof *checks.checkers, error),
                            .faults = allocate(round_rows, 1, error)};
    choose_checks(&checks);
    struct finding findings[FAULT_COUNT] = {0};
    bool ok = checks.checkers && checks.faults;
    for (uint64_t i = 0; ok && i < range_piece_count(rows, round_rows); i++) {
        struct range round = checks.round = range_piece(rows, round_rows, i);
        struct progress done = {"check fields", "traces", round.end - rows.begin,
                                range_length(rows)};
        ok = pool_run(pool, range_piece_count(round, BATCH_ROWS), check_batch, &checks, error) &&
             monitor_step(monitor, done, error);
        for (uint64_t row = round.begin; ok && row < round.end; row++)
            note_row(&findings[checks.faults[row - round.begin]], row);
    }
    for (enum fault fault = FAULT_NONE + 1; ok && fault < FAULT_COUNT; fault++)
        ok = !findings[fault].count || report(set->path, fault, &findings[fault], problems, error);

    for (unsigned i = 0; checks.checkers && i < workers; i++) {
        read_scratch_free(&checks.checkers[i].scratch);
        for (size_t j = 0; j < AES_FIELDS; j++)
            buffer_free(&checks.checkers[i].values[j]);
    }
    free(checks.checkers);
    free(checks.faults);
    return ok;
}
