/* The option table: every section and key that a job may have. Parsing, defaults, validation, help
 * and the reference page all come from it, so a new key is one row in options.c. */
#pragma once

#include <stdint.h>

#include "analyses/config.h"
#include "base/error.h"

struct setting;

struct option_type {
    const char *name; /* "count" */
    const char *form; /* how such a value is written, for help */
    bool numeric;     /* a number in JSON, unless it is "auto" */
    /* Stores setting->value at `target`, and sets setting->canonical where that differs. */
    bool (*parse)(struct setting *setting, void *target, struct error *error);
};

enum key_suffix {
    SUFFIX_NONE,
    SUFFIX_BYTE, /* samples.N: `offset` is that of an array with one struct window per key byte */
    SUFFIX_NAME, /* field.NAME */
};

struct option {
    const char *name;
    const struct option_type *type;
    size_t offset;     /* in the section's struct */
    uint64_t min, max; /* of a number; for a choice, `min` is the value of the first */
    const char *const *choices;
    const char *fallback; /* the default, as a job would write it */
    const char *unset;    /* with no fallback: what leaving the key out means */
    struct {
        const char *key, *value;
    } needs,    /* has no effect unless an earlier key of the section has this value: "a or b" */
        unless; /* has none if it does */
    enum key_suffix suffix;
    bool allows_auto;   /* which is stored as 0 */
    bool analysis_only; /* an [input] key that means nothing to `info` and `verify` */
    bool also_convert;  /* though it does to `convert` */
    bool may_differ;    /* a [capture] key, among the jobs that continue one store */
    const char *help;
};

struct section {
    const char *name;
    const char *help;
    const struct option *options;
    size_t option_count;
    bool is_export;   /* may have a label, and fills a struct export_config */
    bool is_analysis; /* may have a label, and fills a struct analysis_config of this kind */
    enum analysis_kind kind;
    size_t offset; /* of any other section's struct, in struct job */
};

static inline bool section_takes_label(const struct section *section)
{
    return section->is_analysis || section->is_export;
}

extern const struct section job_sections[];
extern const size_t job_section_count;

/* For "cpa" or "cpa.last", in any letter case. NULL if there is none. */
const struct section *section_find(const char *name);
/* For "model" or "samples.2", likewise. The suffix is not checked. */
const struct option *option_find(const struct section *section, const char *key);

/* "2 to 16" or "both, positive, negative"; empty where the type says it all. */
void option_describe_values(const struct option *option, char *text, size_t size);
