/* What has been saved of one pass: the analyses' findings, and files of sums that go with them.
 *
 * A file of sums never changes. The findings are replaced in one step and list their sums, so that
 * a kill at any point leaves one whole checkpoint. */
#pragma once

#include "pass/nonfinite.h"
#include "state/config.h"
#include "state/fingerprint.h"
#include "state/sums_file.h"

struct checkpoint_setup {
    const struct state_config *config;
    const char *name; /* of the pass, and so of its files */
    bool merges;
    const struct input *input;
    const struct nonfinite *nonfinite;
    const struct plan *plan;
    struct roster *roster;
    const char *backend;
    struct warnings *warnings;
};

/* The sums of some samples over the traces before `next_trace`. */
struct segment {
    struct range samples;
    uint64_t next_trace, bytes;
    char *path;
};

struct checkpoint {
    struct checkpoint_setup setup;
    struct range done;  /* the samples that are finished, from the plan's first on */
    uint64_t end_trace; /* where their traces ended */
    struct segment *segments;
    size_t segment_count;

    bool resumed, on_disk;
    json_t *backends; /* that have had a part in it */
    json_t *layout;
    struct fingerprint fingerprint;
    double due;
    uint64_t serial;
};

/* Loads into the roster what can be used, with a warning for what cannot. Close it even if this
 * fails. */
bool checkpoint_open(struct checkpoint *checkpoint, const struct checkpoint_setup *setup,
                     struct error *error);
void checkpoint_close(struct checkpoint *checkpoint);

/* Shortens the panel to samples that are all equally far, and returns their segment, or NULL. */
const struct segment *checkpoint_cut_panel(const struct checkpoint *checkpoint,
                                           struct range *panel);

/* On clock_seconds, after a save that took `cost`. */
double checkpoint_next_due(const struct state_config *config, double cost);
bool checkpoint_is_due(const struct checkpoint *checkpoint);
/* For the next three, a full disk is only a warning. The sums that they take must be closed. */
bool checkpoint_save(struct checkpoint *checkpoint, struct error *error);
bool checkpoint_save_panel(struct checkpoint *checkpoint, struct range panel, uint64_t next_trace,
                           struct error *error);
/* Notes that the panel has been finished, and keeps its sums if they will be of use. */
bool checkpoint_end_panel(struct checkpoint *checkpoint, struct range panel, uint64_t end_trace,
                          struct error *error);

/* Removes its findings, so that the pass starts over. */
void checkpoint_forget(const struct checkpoint *checkpoint);
/* Whether the pass's last run had to leave the grid that its first traces suggest. */
bool checkpoint_left_grid(const struct state_config *config, const char *name);
/* Removes the files of all passes, and the folder if that empties it. */
void checkpoint_remove_all(const char *path);
