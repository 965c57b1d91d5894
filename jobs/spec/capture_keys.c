#include "spec/capture_keys.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "spec/ini_file.h"
#include "spec/numbers.h"
#include "spec/profile_file.h"
#include "spec/suggest.h"
#include "spec/types.h"

#define SIM_SEED 1

static bool set_canonical(struct setting *setting, const char *text, struct error *error)
{
    setting->canonical = text_copy(text, error);
    return setting->canonical != NULL;
}

static bool read_key(struct setting *setting, void *target, struct error *error)
{
    struct capture_key *key = target;
    key->is_random = strcasecmp(setting->value, "random") == 0;
    return key->is_random ? set_canonical(setting, "random", error)
                          : type_key.parse(setting, key->bytes, error);
}

static bool read_count_or_endless(struct setting *setting, void *target, struct error *error)
{
    if (strcasecmp(setting->value, "unlimited") != 0)
        return type_count.parse(setting, target, error);
    *(uint64_t *)target = TRACES_UNLIMITED;
    return set_canonical(setting, "unlimited", error);
}

static bool read_decibels(struct setting *setting, void *target, struct error *error)
{
    if (!parse_real(setting->value, target))
        return fail_input(error, "\"%.60s\" is no gain; write %s", setting->value,
                          type_decibels.form);
    return set_canonical(setting, write_real(*(double *)target).text, error);
}

static bool read_fault_chance(char *item, double *chances, bool *given, struct error *error)
{
    const char *name = ini_trim(strsep(&item, ":"));
    double chance = 0;
    if (!item || !parse_real(ini_trim(item), &chance) || chance < 0 || chance > 1)
        return fail_input(error, "\"%.60s\" has no chance from 0 to 1; write %s", name,
                          type_fault_chances.form);
    struct suggestion suggestion = {.wrong = name};
    for (size_t kind = 0; kind < SIM_FAULTS; kind++) {
        suggestion_offer(&suggestion, fault_names[kind]);
        if (strcasecmp(name, fault_names[kind]) != 0)
            continue;
        if (given[kind])
            return fail_input(error, "%s is given twice; remove one", name);
        given[kind] = true;
        chances[kind] = chance;
        return true;
    }
    return fail_input(error, "there is no fault \"%.60s\"; %s", name, suggestion_text(&suggestion));
}

static bool read_fault_chances(struct setting *setting, void *target, struct error *error)
{
    char *list = text_copy(setting->value, error);
    bool given[SIM_FAULTS] = {false};
    bool ok = list != NULL;
    for (char *rest = list; ok && rest;)
        ok = read_fault_chance(strsep(&rest, ","), target, given, error);
    free(list);
    return ok;
}

const struct option_type type_capture_key = {"key", "16 bytes as 32 hex digits, or random", false,
                                             read_key};
const struct option_type type_count_or_endless = {
    "total", "a whole number, as 100000 or 100_000 or 1e5, or unlimited", true,
    read_count_or_endless};
const struct option_type type_decibels = {"gain", "a number of decibels, as 25 or -3.5", true,
                                          read_decibels};
const struct option_type type_fault_chances = {
    "list of faults", "names with their chances, as short_read:0.01, unplug:0.001", false,
    read_fault_chances};

/* The job leaves the seed of hardware open, so that its copy can continue the store too. */
static bool settle_seed(struct job *job, struct error *error)
{
    if (settings_find(&job->settings, "capture.seed"))
        return true;
    job->capture.seed_is_open = job->capture.driver != DRIVER_SIM;
    job->capture.seed = SIM_SEED;
    return job->capture.seed_is_open ||
           settings_default(&job->settings, "capture", "seed", write_real(SIM_SEED).text, error);
}

bool apply_capture_rules(struct job *job, struct error *error)
{
    if (!job->has_capture)
        return true;
    if (job->capture.traces == TRACES_UNLIMITED && job->analysis_count + job->export_count > 0)
        return fail_setting(error, "capture.traces",
                            "an unlimited capture ends only with its job, so [%s] would never run; "
                            "move that to a job of its own, which can read the store meanwhile",
                            job->analysis_count ? job->analyses[0].name : job->exports[0].name);
    struct hardware_config *hardware = &job->capture.hardware;
    if (job->capture.driver != DRIVER_SIM && hardware->timeout_seconds == 0)
        return fail_setting(error, "capture.timeout_seconds",
                            "no trigger could come in time; raise it");
    if (hardware->profile_path) {
        hardware->profile = profile_file_read(hardware->profile_path, error);
        if (!hardware->profile) {
            snprintf(error->setting, sizeof error->setting, "capture.profile");
            return false;
        }
    }
    return settle_seed(job, error);
}
