#include "state/checkpoint.h"

#include <dirent.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "state/findings.h"

#define DEFAULT_SECONDS 60
#define WORK_PER_SAVE 60 /* by default, work this many times as long as saving takes */

double checkpoint_next_due(const struct state_config *config, double cost)
{
    return clock_seconds() + (config->seconds == CHECKPOINT_SECONDS_UNSET
                                  ? fmax(DEFAULT_SECONDS, WORK_PER_SAVE * cost)
                                  : config->seconds);
}

bool checkpoint_open(struct checkpoint *checkpoint, const struct checkpoint_setup *setup,
                     struct error *error)
{
    const uint64_t first = setup->plan->samples.begin;
    *checkpoint = (struct checkpoint){.setup = *setup,
                                      .done = {first, first},
                                      .end_trace = setup->plan->traces.end,
                                      .backends = json_array()};
    fingerprint_begin(&checkpoint->fingerprint, setup->input);
    checkpoint->due = checkpoint_next_due(setup->config, 0);
    return (setup->merges ? findings_merge : findings_resume)(checkpoint, error);
}

void checkpoint_close(struct checkpoint *checkpoint)
{
    checkpoint_drop_segments(checkpoint, RANGE_ALL);
    free(checkpoint->segments);
    json_decref(checkpoint->backends);
    json_decref(checkpoint->layout);
    *checkpoint = (struct checkpoint){0};
}

bool checkpoint_need_layout(struct checkpoint *checkpoint, struct error *error)
{
    if (!checkpoint->layout)
        checkpoint->layout = sums_layout(checkpoint->setup.roster, checkpoint->setup.input, error);
    return checkpoint->layout != NULL;
}

bool checkpoint_add_segment(struct checkpoint *checkpoint, struct segment segment,
                            struct error *error)
{
    struct segment *grown =
        reallocate(checkpoint->segments, checkpoint->segment_count + 1, sizeof *grown, error);
    if (!grown) {
        free(segment.path);
        return false;
    }
    checkpoint->segments = grown;
    grown[checkpoint->segment_count++] = segment;
    return true;
}

/* Panels go from left to right, so a segment only ever loses its start. */
void checkpoint_drop_segments(struct checkpoint *checkpoint, struct range samples)
{
    size_t kept = 0;
    for (size_t i = 0; i < checkpoint->segment_count; i++) {
        struct segment segment = checkpoint->segments[i];
        if (!range_is_empty(range_overlap(segment.samples, samples)))
            segment.samples.begin = samples.end;
        if (range_is_empty(segment.samples))
            free(segment.path);
        else
            checkpoint->segments[kept++] = segment;
    }
    checkpoint->segment_count = kept;
}

const struct segment *checkpoint_cut_panel(const struct checkpoint *checkpoint, struct range *panel)
{
    const struct segment *found = NULL;
    for (size_t i = 0; i < checkpoint->segment_count; i++) {
        const struct segment *segment = &checkpoint->segments[i];
        if (range_contains(segment->samples, panel->begin)) {
            found = segment;
            panel->end = min_u64(panel->end, segment->samples.end);
        } else if (segment->samples.begin > panel->begin) {
            panel->end = min_u64(panel->end, segment->samples.begin);
        }
    }
    return found;
}

/* A merge can always start again from its shards. */
bool checkpoint_is_due(const struct checkpoint *checkpoint)
{
    return !checkpoint->setup.merges && clock_seconds() >= checkpoint->due;
}

/* Whether `file` is NAME@NUMBER.sums; with no name, of any pass. */
static bool is_sums_of(const char *file, const char *name)
{
    const char *mark = strrchr(file, '@');
    const size_t digits = mark ? strspn(mark + 1, "0123456789") : 0;
    return digits && strcmp(mark + 1 + digits, SUMS_ENDING) == 0 &&
           (!name || (text_starts_with(file, name) && file + strlen(name) == mark));
}

/* What a kill just before a rename leaves. */
static bool is_unpublished(const char *file)
{
    return file[0] == '.' && text_ends_with(file, ".part") &&
           (strstr(file, SUMS_ENDING ".") || strstr(file, FINDINGS_ENDING "."));
}

static bool is_listed(const struct checkpoint *checkpoint, const char *file)
{
    for (size_t i = 0; i < checkpoint->segment_count; i++) {
        if (strcmp(path_last_part(checkpoint->segments[i].path), file) == 0)
            return true;
    }
    return false;
}

static void remove_unlisted_sums(const struct checkpoint *checkpoint)
{
    DIR *folder = opendir(checkpoint->setup.config->folder);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (is_unpublished(entry->d_name) || (is_sums_of(entry->d_name, checkpoint->setup.name) &&
                                              !is_listed(checkpoint, entry->d_name)))
            unlinkat(dirfd(folder), entry->d_name, 0);
    }
    if (folder)
        closedir(folder);
}

void checkpoint_forget(const struct checkpoint *checkpoint)
{
    struct error ignored;
    char *path = findings_path(checkpoint->setup.config->folder, checkpoint->setup.name, &ignored);
    if (path && (checkpoint->on_disk || checkpoint->resumed))
        unlink(path);
    free(path);
}

void checkpoint_remove_all(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (int of_sums = 0; of_sums < 2; of_sums++, rewinddir(folder)) {
        for (const struct dirent *entry; (entry = readdir(folder));) {
            if (of_sums ? is_sums_of(entry->d_name, NULL) || is_unpublished(entry->d_name)
                        : text_ends_with(entry->d_name, FINDINGS_ENDING))
                unlinkat(dirfd(folder), entry->d_name, 0);
        }
    }
    closedir(folder);
    rmdir(path);
}

static bool write_segment(struct checkpoint *checkpoint, struct range panel, uint64_t next_trace,
                          struct error *error)
{
    const struct checkpoint_setup *setup = &checkpoint->setup;
    struct range covered = panel;
    const struct segment *earlier = checkpoint_cut_panel(checkpoint, &covered);
    if (earlier && earlier->next_trace == next_trace)
        return true;
    struct segment segment = {panel, next_trace, sums_file_size(setup->roster), NULL};
    do {
        free(segment.path);
        segment.path = text_format(error, "%s/%s@%" PRIu64 SUMS_ENDING, setup->config->folder,
                                   setup->name, checkpoint->serial++);
    } while (segment.path && path_exists(segment.path));
    if (segment.path && checkpoint_need_layout(checkpoint, error) &&
        make_folders(setup->config->folder, error) &&
        sums_file_write(segment.path, setup->roster, checkpoint->layout, &setup->plan->encoding,
                        error)) {
        checkpoint_drop_segments(checkpoint, panel);
        return checkpoint_add_segment(checkpoint, segment, error);
    }
    free(segment.path);
    return false;
}

static bool write_findings(struct checkpoint *checkpoint, struct error *error)
{
    if (!findings_write(checkpoint, error))
        return false;
    checkpoint->on_disk = true;
    remove_unlisted_sums(checkpoint);
    return true;
}

static bool warn_unsaved(const struct checkpoint *checkpoint, struct error *error)
{
    const struct error cause = *error;
    const char *reason = strstr(cause.message, SUMS_ENDING ": "); /* each file has another name */
    return warnings_add(checkpoint->setup.warnings, error, "a checkpoint could not be saved: %s%s",
                        reason ? checkpoint->setup.config->folder : "",
                        reason ? reason + strlen(SUMS_ENDING) : cause.message);
}

static bool save(struct checkpoint *checkpoint, const struct range *panel, uint64_t next_trace,
                 struct error *error)
{
    const double start = clock_seconds();
    bool ok = checkpoint->setup.merges ||
              ((!panel || write_segment(checkpoint, *panel, next_trace, error)) &&
               write_findings(checkpoint, error)) ||
              warn_unsaved(checkpoint, error);
    checkpoint->due = checkpoint_next_due(checkpoint->setup.config, clock_seconds() - start);
    return ok;
}

bool checkpoint_save(struct checkpoint *checkpoint, struct error *error)
{
    const bool is_result = checkpoint->setup.config->shard.count > 0 &&
                           checkpoint->done.end == checkpoint->setup.plan->samples.end;
    return is_result ? write_findings(checkpoint, error) : save(checkpoint, NULL, 0, error);
}

bool checkpoint_save_panel(struct checkpoint *checkpoint, struct range panel, uint64_t next_trace,
                           struct error *error)
{
    return save(checkpoint, &panel, next_trace, error);
}

/* Curves need a panel's sums again if a later panel has a better guess. A merge reads whichever is
 * smaller, the sums or the traces; a single run takes the disk space only for a clear gain. */
static bool serves_revisit(const struct checkpoint *checkpoint, struct range panel, uint64_t bytes)
{
    const struct checkpoint_setup *setup = &checkpoint->setup;
    const uint64_t data = range_length(panel) * range_length(setup->plan->traces) *
                          value_size(setup->input->set->traces->type);
    return roster_may_want_again(setup->roster) &&
           (setup->config->shard.count
                ? bytes < data
                : checkpoint->done.end < setup->plan->samples.end && bytes < data / 8);
}

bool checkpoint_end_panel(struct checkpoint *checkpoint, struct range panel, uint64_t end_trace,
                          struct error *error)
{
    const struct checkpoint_setup *setup = &checkpoint->setup;
    checkpoint->done.end = max_u64(checkpoint->done.end, panel.end);
    checkpoint->end_trace = end_trace;
    if (setup->merges)
        return true;
    const uint64_t bytes = sums_file_size(setup->roster);
    uint64_t total = bytes;
    for (size_t i = 0; i < checkpoint->segment_count; i++)
        total +=
            checkpoint->segments[i].samples.end <= panel.begin ? checkpoint->segments[i].bytes : 0;
    const bool keeps =
        total <= setup->config->keep_bytes || serves_revisit(checkpoint, panel, bytes);
    if (keeps && write_segment(checkpoint, panel, end_trace, error))
        return true;
    checkpoint_drop_segments(checkpoint, panel);
    if (keeps)
        return warn_unsaved(checkpoint, error);
    return !setup->config->keep_bytes ||
           warnings_add(setup->warnings, error,
                        "the sums take more than the %s of job.keep_state, so not all are kept; "
                        "give it a larger size",
                        format_size(setup->config->keep_bytes).text);
}
