/* The file at the head of a checkpoint. */
#pragma once

#include "state/checkpoint.h"

#define FINDINGS_ENDING ".state"
#define SUMS_ENDING ".sums"

/* To free(). */
char *findings_path(const char *folder, const char *name, struct error *error);
bool findings_write(struct checkpoint *checkpoint, struct error *error);
bool findings_resume(struct checkpoint *checkpoint, struct error *error);
bool findings_merge(struct checkpoint *checkpoint, struct error *error);

/* Takes over the segment's path, also on failure. */
bool checkpoint_add_segment(struct checkpoint *checkpoint, struct segment segment,
                            struct error *error);
void checkpoint_drop_segments(struct checkpoint *checkpoint, struct range samples);
/* Makes `layout`, which a run that saves and loads nothing never needs. */
bool checkpoint_need_layout(struct checkpoint *checkpoint, struct error *error);
