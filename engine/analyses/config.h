/* What a job can ask of each analysis. */
#pragma once

#include "base/range.h"
#include "cipher/cipher.h"
#include "traces/input.h"

enum analysis_kind {
    ANALYSIS_STATS,
    ANALYSIS_CPA,
    ANALYSIS_CPA2,
    ANALYSIS_SNR,
    ANALYSIS_TVLA,
};

enum cpa_model {
    MODEL_SBOX_HW,
    MODEL_SBOX_LSB,
    MODEL_SBOX_MSB,
    MODEL_SBOX_BIT,
    MODEL_SBOX_VALUE,
    MODEL_SBOX_HD,
    MODEL_PTKEY_HW,
    MODEL_INVSBOX_HW,
    MODEL_INVSBOX_BIT,
    MODEL_INVSBOX_VALUE,
    MODEL_INVSBOX_HD,
    MODEL_LASTROUND_HW,
    MODEL_LASTROUND_BIT,
    MODEL_LASTROUND_VALUE,
    MODEL_LASTROUND_SBOX_HD,
    MODEL_LASTROUND_HD,
    MODEL_DECRYPT_LASTROUND_HD,
    MODEL_TABLE,
};

/* From CHOICE_AES128 on, in the order of enum cipher. */
enum cipher_choice {
    CHOICE_UNSET,
    CHOICE_AES128,
    CHOICE_AES192,
    CHOICE_AES256,
    CHOICE_DES,
    CHOICE_NONE,
};

enum polarity {
    POLARITY_BOTH,
    POLARITY_POSITIVE,
    POLARITY_NEGATIVE,
};

enum expectation {
    EXPECT_NOTHING,
    EXPECT_KEY,
    EXPECT_NO_KEY,
};

/* The names that jobs and results use, in the enums' order and ended by NULL. They leave out
 * CHOICE_UNSET and EXPECT_NOTHING. */
extern const char *const cpa_model_names[];
extern const char *const cipher_choice_names[];
extern const char *const polarity_names[];
extern const char *const key_expectation_names[];

bool model_implies_decryption(enum cpa_model model);
bool model_takes_bit(enum cpa_model model);

/* A range of samples. An end that is left out is the input's. */
struct window {
    bool given, has_begin;
    struct range range;
};

/* Bytes of a field. Zero-initialised, it is all that there are. */
struct byte_list {
    uint64_t all_from; /* as in "8:"; RANGE_OPEN where no range is open */
    bool listed[MAX_FIELD_WIDTH];
};

static inline bool byte_list_has(const struct byte_list *list, size_t byte)
{
    return byte >= list->all_from || list->listed[byte];
}

#define REPORT_NEVER 0
#define REPORT_LOG UINT64_MAX
#define REPORT_DOUBLING (UINT64_MAX - 1)
#define RANK_BITS_UNSET (-1.0)
#define DEFAULT_ENUMERATION 1048576

struct cpa_config {
    enum cpa_model model;
    uint64_t bit;
    char *table; /* already resolved */
    char *field; /* NULL: the model's text */
    enum cipher_choice cipher;
    enum polarity polarity;
    struct byte_list bytes;
    struct window samples, second_round_samples;
    struct window byte_samples[MAX_FIELD_WIDTH]; /* where given, in place of `samples` */
    struct window pair_windows[2], byte_pair_windows[2][MAX_FIELD_WIDTH]; /* [cpa2]'s, likewise */
    uint64_t report_every;
    enum flag_setting stop_when_verified;
    uint64_t enumerate;
    enum expectation expect;
    double min_rank_bits;
};

/* "samples", "window_a" or "window_b" if the byte has that of its own; otherwise NULL. */
const char *cpa_own_window_key(const struct cpa_config *config, size_t byte);

struct snr_config {
    char *target; /* a field's name, or a model's */
    struct optional_count bit;
    struct byte_list bytes;
    struct window samples;
    uint64_t points;
};

enum leak_expectation {
    EXPECT_LEAK = EXPECT_NOTHING + 1,
    EXPECT_NO_LEAK,
};
extern const char *const leak_expectation_names[];

#define MAX_TVLA_ORDER 3

struct tvla_config {
    char *groups; /* a field's name or a model's; NULL: find them */
    struct optional_count byte, bit;
    uint64_t order;
    double threshold;
    struct window samples;
    uint64_t report_every, min_traces;
    enum leak_expectation expect;
};

struct analysis_config {
    enum analysis_kind kind;
    char *name;  /* the section: "cpa", "cpa.last" */
    char *where; /* NULL: every trace of the input */
    enum flag_setting spectrum;
    struct cpa_config cpa;
    struct snr_config snr;
    struct tvla_config tvla;
};
