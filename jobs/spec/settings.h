/* What a job file and the command line say, with names checked and values still as text. */
#pragma once

#include "spec/options.h"

/* A key from the command line. */
struct override {
    const char *flag;     /* "--set", "--threads" */
    const char *key;      /* "job.threads"; NULL where the argument is KEY=VALUE */
    const char *argument; /* as typed */
    const char *folder;   /* where a relative path starts; NULL for the working folder */
};

/* A key, or a section's header. */
struct setting {
    const struct section *section;
    const struct option *option;  /* NULL for a header */
    char *name;                   /* "cpa.last.samples.2", or "cpa.last" for the header */
    const char *key;              /* the end of the name: "samples.2" */
    const struct setting *header; /* of a key's section */
    char *value;
    char *canonical; /* the value in its one spelling; NULL if it is that already */
    char *origin;    /* "job.ini:7", "--set cpa.bytes=3"; NULL for a default */
    bool in_file;
    const char *folder; /* where a relative path starts */
};

/* Zero-initialise to begin. */
struct settings {
    struct setting **items;
    size_t count;
    const char *folder; /* of the job file */
};

/* With a `text`, that stands in for the file's. */
bool settings_read_file(struct settings *settings, const char *path, const char *text,
                        struct error *error);
/* Replaces the key's earlier value. Adds its section if that is missing, and cannot be a slip. */
bool settings_override(struct settings *settings, const struct override *override,
                       struct error *error);
/* Gives the key this value, unless it has one. With no key, finds or adds the header. */
struct setting *settings_default(struct settings *settings, const char *section, const char *key,
                                 const char *value, struct error *error);
void settings_free(struct settings *settings);

/* By full name, as "input.samples" or "input". NULL if it is not there. */
struct setting *settings_find(const struct settings *settings, const char *name);
/* The same for a key of the section that `header` opens. */
struct setting *settings_find_key(const struct settings *settings, const struct setting *header,
                                  const char *key);

static inline const char *setting_text(const struct setting *setting)
{
    return setting->canonical ? setting->canonical : setting->value;
}
