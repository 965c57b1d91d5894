/* One pass: some analyses that share a reading of the traces, with its plan and its checkpoint. */
#pragma once

#include "pass/pairs.h"
#include "pass/study.h"
#include "state/checkpoint.h"

/* What the passes of a study have in common. */
struct pass_setting {
    const struct study_config *config;
    struct trace_filter filter;
    struct backend_choice choice;
    uint64_t budget;
    uint64_t fixed_bytes; /* of all the analyses, which stay to the end */
    struct warnings *warnings;
};

struct pass {
    struct pass_setting *setting;
    char name[64];
    const struct input *input;
    struct pair_set *pairs; /* for a second-order analysis, which has its pass to itself */
    struct roster_setup members;
    struct roster roster;
    struct plan plan;
    struct checkpoint checkpoint;

    bool left_grid, finished;
    unsigned restarts;
    uint64_t traces_used, values_read;
};

/* Zero-initialise to begin, and close it even if one of these fails. The roster may be empty. */
bool pass_open_first_order(struct pass *pass, struct pass_setting *setting, struct error *error);
bool pass_open_second_order(struct pass *pass, struct pass_setting *setting,
                            const struct analysis_config *config, struct error *error);
bool pass_open_follow_up(struct pass *pass, const struct pass *earlier, struct error *error);
void pass_close(struct pass *pass);

uint64_t pass_fixed_bytes(const struct pass *pass);
/* Chooses the encoding, and adds what the pass has to sum. */
bool pass_add_workload(struct pass *pass, struct workload *work, struct error *error);
/* For the back end that is chosen now. */
bool pass_plan(struct pass *pass, struct error *error);
bool pass_can_stop(const struct pass *pass);
bool pass_may_revisit(const struct pass *pass);

/* `folder` is for scratch files. */
bool pass_run(struct pass *pass, const char *folder, struct monitor *monitor, struct error *error);
