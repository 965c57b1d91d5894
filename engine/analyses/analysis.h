/* An analysis says which sums it wants, and makes its results from them panel by panel. */
#pragma once

#include "analyses/config.h"
#include "analyses/sample_arrays.h"
#include "base/monitor.h"
#include "pass/encoding.h"
#include "pass/pairs.h"

/* Each kind embeds this first in its own. */
struct analysis {
    const struct analysis_ops *ops;
    const struct analysis_config *config;
    const struct input *input;
    const struct trace_filter *filter;
    struct pair_set *pairs; /* for the second order: `input` is then its products */
    const struct encoding *encoding;
    struct selection *selection;
    struct warnings *warnings;
    /* An analysis may be followed up by another of its section, in a second pass. It then concludes
     * for both. */
    struct analysis *followed, *follower;

    /* Set by `open`. */
    struct sample_arrays arrays; /* its samples and rows */
    uint64_t fixed_bytes;
    uint32_t digest; /* of what it reads besides the input, as a model's table */
    bool may_follow_up, may_stop;
    /* With a grouping, each of its cells gets a selection, which sums the arrays' samples. */
    const struct grouping *grouping;
    bool wants_powers;
    struct selection *parts[GROUPING_CELLS];

    /* From the start of the pass. */
    struct pool *pool;
    struct monitor *monitor;
    bool satisfied; /* set by `report`: it needs no more traces */
    bool stopped_early;
};

struct analysis_ops {
    const char *kind;
    size_t size;

    /* Checks the settings against the input and asks the selection for sums. */
    bool (*open)(struct analysis *analysis, struct error *error);
    /* Optional. Before the pass, when it is known which traces count. */
    bool (*begin_pass)(struct analysis *analysis, struct error *error);
    /* Optional, both. In each panel, sees each selected trace for its fields. */
    void (*begin_panel)(struct analysis *analysis);
    bool (*observe)(struct analysis *analysis, struct range rows, const struct row_list *selected,
                    struct error *error);
    /* Optional, both. At which count after `traces` it wants to see the sums, or UINT64_MAX. */
    uint64_t (*next_report)(const struct analysis *analysis, uint64_t traces);
    bool (*report)(struct analysis *analysis, struct error *error);
    /* Optional. Shows the monitor how the closed sums stand, and changes no result. */
    bool (*glance)(struct analysis *analysis, struct error *error);
    /* The selection's sums are closed. `samples` is the analysis's part of the panel. */
    bool (*finish_panel)(struct analysis *analysis, struct range samples, bool again,
                         struct error *error);
    /* Optional. After the last panel: whether to sum these samples again and finish them `again`.
     */
    bool (*wants_again)(const struct analysis *analysis, struct range samples);
    /* Optional, all four. What the reports have found, and what the finish of `samples` has, beyond
     * the sample arrays. Loading adds to what is there, so that shards can be joined. Where the
     * traces have `grown` since, the report at their old end is none any more. */
    bool (*save_reports)(const struct analysis *analysis, struct state_writer *writer,
                         struct error *error);
    bool (*load_reports)(struct analysis *analysis, struct state_reader *reader, bool grown,
                         struct error *error);
    bool (*save_finished)(const struct analysis *analysis, struct range samples,
                          struct state_writer *writer, struct error *error);
    bool (*load_finished)(struct analysis *analysis, struct range samples,
                          struct state_reader *reader, struct error *error);
    /* After the pass, if `may_follow_up`. */
    bool (*wants_follow_up)(const struct analysis *analysis);
    /* Adds the analysis's own members to both outputs. */
    bool (*conclude)(struct analysis *analysis, json_t *result, struct npz_writer *npz,
                     struct error *error);
    /* Optional. Releases what the struct points to, even if `open` failed. */
    void (*close)(struct analysis *analysis);
};

extern const struct analysis_ops stats_analysis;
extern const struct analysis_ops cpa_analysis;
extern const struct analysis_ops cpa2_analysis;
extern const struct analysis_ops snr_analysis;
extern const struct analysis_ops tvla_analysis;

/* Takes the members from `config` to `followed` in `base`. */
struct analysis *analysis_open(const struct analysis *base, struct error *error);
void analysis_close(struct analysis *analysis);

/* Names a key of the analysis's section as the error's cause; with NULL, the section itself. */
void analysis_blame(const struct analysis *analysis, const char *key, struct error *error);
#define fail_key(analysis, key, error, ...)                                                        \
    (error_set(error, ERROR_INPUT, NULL, __VA_ARGS__), analysis_blame(analysis, key, error), false)

/* Leaves *samples as they are unless the window is given. They are columns of the real input. */
bool analysis_resolve_window(const struct analysis *analysis, const struct window *window,
                             const char *key, struct range *samples, struct error *error);
/* Of the stored trace. */
uint64_t analysis_samples_used(const struct analysis *analysis);

/* Does nothing for a panel outside the analysis's samples. */
bool analysis_finish_panel(struct analysis *analysis, bool again, struct error *error);
bool analysis_has_reports(const struct analysis *analysis);
/* What it has found so far, with the samples of `done` finished. With no `done`, only the reports
 * are loaded, for traces that have grown or sums that are finished anew. */
bool analysis_save(const struct analysis *analysis, struct range done, struct state_writer *writer,
                   struct error *error);
bool analysis_load(struct analysis *analysis, const struct range *done, struct state_reader *reader,
                   struct error *error);
/* Writes NAME.npz into the folder and returns the analysis's part of result.json. */
json_t *analysis_conclude(struct analysis *analysis, const char *folder, struct error *error);
