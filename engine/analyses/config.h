/* What a job can ask of each analysis. */
#pragma once

#include "base/range.h"
#include "cipher/aes.h"
#include "cipher/cipher.h"

enum analysis_kind {
    ANALYSIS_STATS,
    ANALYSIS_CPA,
};

enum cpa_model {
    MODEL_SBOX_HW,
    MODEL_SBOX_LSB,
    MODEL_SBOX_MSB,
    MODEL_PTKEY_HW,
    MODEL_INVSBOX_HW,
    MODEL_LASTROUND_HW,
};

enum polarity {
    POLARITY_BOTH,
    POLARITY_POSITIVE,
    POLARITY_NEGATIVE,
};

/* The names that jobs and results use, in the enums' order and ended by NULL. */
extern const char *const cpa_model_names[];
extern const char *const polarity_names[];

/* A range of samples. An end that is left out is the input's. */
struct window {
    bool given, has_begin;
    struct range range;
};

struct cpa_config {
    enum cpa_model model;
    enum cipher cipher;
    enum polarity polarity;
    uint32_t bytes; /* bit b is set if byte b is attacked */
    struct window samples;
    struct window byte_samples[AES_BLOCK]; /* where given, in place of `samples` */
};

struct analysis_config {
    enum analysis_kind kind;
    char *name;  /* the section: "cpa", "cpa.last" */
    char *where; /* NULL: every trace of the input */
    struct cpa_config cpa;
};
