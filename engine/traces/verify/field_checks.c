#include "traces/verify/field_checks.h"

#include <stdlib.h>
#include <string.h>

#include "cipher/aes.h"

#define MAX_AES_KEY 32
#define BATCH_ROWS 4096
#define BATCHES_PER_WORKER 4
/* Fewer values than this, a group label say, are often all zero for good reason. */
#define TELLING_ZEROS 8

/* A trace gets the first that applies. */
enum fault {
    FAULT_NONE,
    FAULT_ZERO_FIELDS,
    FAULT_SWAPPED_TEXTS,
    FAULT_WRONG_CIPHERTEXT,
    FAULT_COUNT,
};

static const struct diagnosis faults[FAULT_COUNT] = {
    [FAULT_ZERO_FIELDS] = {"zero_fields", "every field is zero",
                           "such rows were probably never captured", false},
    [FAULT_SWAPPED_TEXTS] = {"swapped_texts", "the plaintext and the ciphertext are swapped",
                             "set input.direction if the device decrypts, or name the two the "
                             "other way round with input.plaintext and input.ciphertext",
                             false},
    [FAULT_WRONG_CIPHERTEXT] = {"wrong_ciphertext",
                                "the ciphertext is not AES of the key and the plaintext",
                                "unless the cipher is another, those fields are wrong", false},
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
static bool take_block(const void *values, const struct array *array, size_t row, uint8_t *block)
{
    size_t width = array->columns;
    if (value_size(array->type) == 1) {
        memcpy(block, (const uint8_t *)values + row * width, width);
        return true;
    }
    for (size_t i = 0; i < width; i++) {
        double value = value_at(values, array->type, row * width + i);
        block[i] = (uint8_t)(value >= 0 && value <= UINT8_MAX ? value : 0);
        if (block[i] != value)
            return false;
    }
    return true;
}

static bool encrypts_to(const struct aes *aes, const uint8_t *plaintext, const uint8_t *ciphertext)
{
    uint8_t expected[AES_BLOCK];
    aes_encrypt(aes, plaintext, expected);
    return memcmp(expected, ciphertext, AES_BLOCK) == 0;
}

static bool find_wrong_ciphertexts(const struct checks *checks, struct checker *checker,
                                   struct range rows, uint8_t *found, struct error *error)
{
    for (size_t i = 0; i < AES_FIELDS; i++) {
        if (!read_rows(checks->aes_fields[i], rows, &checker->values[i], &checker->scratch, error))
            return false;
    }
    struct aes aes;
    size_t key_bytes = checks->aes_fields[KEY]->columns;
    uint8_t blocks[AES_FIELDS][MAX_AES_KEY] = {0};
    aes_expand(&aes, blocks[KEY], key_bytes);
    for (size_t row = 0; row < range_length(rows); row++) {
        bool are_bytes = true;
        for (size_t i = 0; i < AES_FIELDS; i++)
            are_bytes &= take_block(checker->values[i].data, checks->aes_fields[i], row, blocks[i]);
        if (memcmp(aes.schedule, blocks[KEY], key_bytes) != 0)
            aes_expand(&aes, blocks[KEY], key_bytes);
        if (found[row] || (are_bytes && encrypts_to(&aes, blocks[PLAINTEXT], blocks[CIPHERTEXT])))
            continue;
        found[row] = are_bytes && encrypts_to(&aes, blocks[CIPHERTEXT], blocks[PLAINTEXT])
                         ? FAULT_SWAPPED_TEXTS
                         : FAULT_WRONG_CIPHERTEXT;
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
        uint64_t width = field ? field->values->columns : 0;
        if (width != AES_BLOCK && !(i == KEY && (width == 24 || width == MAX_AES_KEY)))
            return;
        found[i] = field->values;
    }
    memcpy(checks->aes_fields, found, sizeof found);
}

bool check_fields(const struct trace_set *set, struct range rows, struct findings *findings,
                  struct pool *pool, struct monitor *monitor, struct error *error)
{
    unsigned workers = pool_size(pool);
    uint64_t round_rows = (uint64_t)workers * BATCHES_PER_WORKER * BATCH_ROWS;
    struct checks checks = {.set = set,
                            .checkers = allocate(workers, sizeof *checks.checkers, error),
                            .faults = allocate(round_rows, 1, error)};
    choose_checks(&checks);
    struct row_tally tallies[FAULT_COUNT] = {0};
    bool ok = checks.checkers && checks.faults;
    for (uint64_t i = 0; ok && i < range_piece_count(rows, round_rows); i++) {
        struct range round = checks.round = range_piece(rows, round_rows, i);
        struct progress done = {"check fields", "traces", round.end - rows.begin,
                                range_length(rows)};
        ok = pool_run(pool, range_piece_count(round, BATCH_ROWS), check_batch, &checks, error) &&
             monitor_step(monitor, done, error);
        for (uint64_t row = round.begin; ok && row < round.end; row++)
            tally_row(&tallies[checks.faults[row - round.begin]], row);
    }
    for (enum fault fault = FAULT_NONE + 1; ok && fault < FAULT_COUNT; fault++)
        ok = report_rows(findings, faults[fault], &tallies[fault], error);

    for (unsigned i = 0; checks.checkers && i < workers; i++) {
        read_scratch_free(&checks.checkers[i].scratch);
        for (size_t j = 0; j < AES_FIELDS; j++)
            buffer_free(&checks.checkers[i].values[j]);
    }
    free(checks.checkers);
    free(checks.faults);
    return ok;
}
