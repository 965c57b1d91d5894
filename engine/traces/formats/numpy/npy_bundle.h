/* NumPy arrays as a bundle: each .npy is an array, or a group if it holds records. */
#pragma once

#include "traces/bytes/container.h"
#include "traces/formats/bundle.h"

struct npy_bundle {
    struct bundle bundle;
    struct container *files; /* NULL if the location is one .npy, whose members are in the root */
    char *prefix;            /* before the name of each array in that of its file */
    bool is_archive;
};

/* Whether it is a BASE_waves.npy, which brings the other BASE_NAME.npy of its folder along. */
bool npy_names_a_set(const char *path);

/* Each needs npy_bundle_close, also on failure. */
bool npy_bundle_open_archive(struct npy_bundle *numpy, const struct location *location,
                             struct error *error);
bool npy_bundle_open_file(struct npy_bundle *numpy, const struct location *location,
                          struct error *error);
void npy_bundle_close(struct npy_bundle *numpy);

/* Takes the provenance, scale and offset from the JSON string `meta`, if there is one. */
bool npy_bundle_read_meta(const struct npy_bundle *numpy, struct trace_set *set,
                          struct warnings *warnings, struct error *error);
