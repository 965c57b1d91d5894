#include "plan.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

#include "base/files.h"
#include "base/text.h"
#include "traces/store/store.h"

#define BEST_DEFLATE_RATIO 1032

bool capture_has_texts(const struct capture_config *config)
{
    return config->hardware.target != TARGET_NONE;
}

struct capture_format capture_format_of(const struct capture_config *config)
{
    struct capture_format format = {
        .fields =
            {
                [CAPTURE_PLAINTEXT] = {"plaintext", VALUE_U8, AES_BLOCK},
                [CAPTURE_CIPHERTEXT] = {"ciphertext", VALUE_U8, AES_BLOCK},
                [CAPTURE_KEY] = {"key", VALUE_U8, AES_BLOCK},
            },
        .field_count = capture_has_texts(config) ? CAPTURE_DRIVER_FIELDS : 0,
    };
    driver_for(config)->describe(config, &format);
    if (config->texts == TEXTS_TVLA)
        format.fields[format.field_count++] = (struct store_field){"group", VALUE_U8, 1};
    return format;
}

uint64_t capture_row_bytes(const struct capture_config *config)
{
    struct capture_format format = capture_format_of(config);
    uint64_t bytes = config->samples * value_size(format.type);
    for (size_t i = 0; i < format.field_count; i++)
        bytes += format.fields[i].width;
    return bytes;
}

json_t *capture_record(const struct capture_config *config, struct error *error)
{
    char key[2 * AES_BLOCK + 1] = "random";
    if (!config->key.is_random)
        hex_encode(config->key.bytes, AES_BLOCK, key);
    const bool has_texts = capture_has_texts(config);
    const bool is_hardware = driver_for(config)->scope != NULL;
    /* clang-format off */
    json_t *record = json_pack("{ss ss* sI ss* so* ss* ss}",
        "driver", driver_names[config->driver],
        "target", is_hardware ? target_names[config->hardware.target] : NULL,
        "samples", (json_int_t)config->samples,
        "key", has_texts ? key : NULL,
        "seed", has_texts && !config->seed_is_open ? json_integer((json_int_t)config->seed) : NULL,
        "texts", has_texts ? text_mode_names[config->texts] : NULL,
        "compression", compression_names[config->compression]);
    /* clang-format on */
    json_t *settings = driver_for(config)->settings(config);
    bool ok = json_object_update(record, settings) == 0 || fail_run(error, "out of memory");
    json_decref(settings);
    if (ok)
        return record;
    json_decref(record);
    return NULL;
}

/* As a job file would have it. */
static void show_setting(const json_t *value, char *text, size_t size)
{
    text[0] = '\0';
    if (json_is_string(value))
        text_append(text, size, "%s", json_string_value(value));
    else if (json_is_integer(value))
        text_append(text, size, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        text_append(text, size, "%.15g", json_real_value(value));
}

static bool refuse_difference(const char *path, const char *name, const json_t *recorded,
                              const json_t *wanted, struct error *error)
{
    char then[64];
    char now[64];
    show_setting(recorded, then, sizeof then);
    show_setting(wanted, now, sizeof now);
    if (json_is_object(recorded) && strcmp(name, "profile") == 0)
        return fail_setting(error, "capture.profile",
                            "%s: the store was captured with other commands in its profile, which "
                            "`tracemill info` lists; restore them, or choose another capture.path",
                            path);
    if (!then[0] || !now[0] || strcmp(name, "driver_version") == 0)
        return fail_setting(error, "capture.path",
                            "%s: the store was not captured by this version of the driver, so it "
                            "cannot be continued; choose another capture.path, or analyse it as "
                            "input.path without a [capture] section",
                            path);
    char setting[sizeof error->setting] = "capture.";
    text_append(setting, sizeof setting, "%s", name);
    return fail_setting(error, setting,
                        "%s: the store was captured with %s = %s, but the job has %s; use the "
                        "store's value, choose another capture.path, or move the store away",
                        path, name, then, now);
}

/* Every run of a writer left a record, and all must be of this capture. */
static bool check_record(const char *path, const json_t *record, json_t *wanted,
                         struct error *error)
{
    const char *name;
    json_t *value;
    json_object_foreach(wanted, name, value)
    {
        if (!json_equal(json_object_get(record, name), value))
            return refuse_difference(path, name, json_object_get(record, name), value, error);
    }
    return true;
}

/* Every run of a writer left a record. Those that added traces must be of this capture; one that
 * got none must not stand in the way of the settings that mend it. */
static bool check_records(const struct capture_config *config, const json_t *records,
                          json_t *wanted, struct capture_past *past, struct error *error)
{
    uint64_t end = past->tally.traces;
    for (size_t i = json_array_size(records); i-- > 0;) {
        const json_t *record = json_array_get(records, i);
        if (count_of(record, "first_trace") >= end)
            continue;
        end = count_of(record, "first_trace");
        if (!check_record(config->path, record, wanted, error))
            return false;
        past->seed = count_of(record, "seed");
    }
    return end == 0 || check_record(config->path, NULL, wanted, error);
}

static bool check_existing_store(const struct capture_config *config, struct capture_past *past,
                                 struct error *error)
{
    if (!store_recognise(config->path))
        return fail_setting(
            error, "capture.path",
            "%s: this exists and is not a tracemill store, or is a damaged one; "
            "a capture overwrites nothing, so choose another capture.path, or move it away",
            config->path);
    struct warnings warnings = {0};
    struct trace_set *set = store_open(config->path, &warnings, error);
    warnings_free(&warnings);
    if (!set)
        return false;
    tally_of_store(set->provenance, set->traces->rows, &past->tally);
    json_t *wanted = capture_record(config, error);
    bool ok = wanted && check_records(config, json_object_get(set->provenance, "captures"), wanted,
                                      past, error);
    json_decref(wanted);
    trace_set_close(set);
    return ok;
}

static bool check_folder(const char *path, const char *folder, struct error *error)
{
    if (path[0] == '\0' || path[strlen(path) - 1] == '/')
        return fail_setting(error, "capture.path", "%s: this names no file; give one, as %s", path,
                            "capture.h5");
    if (check_folder_writable(folder, "capture.path", error))
        return true;
    error_prefix(error, "%s", path);
    return false;
}

uint64_t capture_free_bytes(const char *path)
{
    struct statvfs disk;
    if (statvfs(path, &disk) != 0 || disk.f_blocks == 0)
        return UINT64_MAX;
    return (uint64_t)disk.f_bavail * disk.f_frsize;
}

/* Refuses only what cannot fit however well it compresses. */
static bool check_space(const struct capture_config *config, const char *folder, uint64_t stored,
                        struct error *error)
{
    const uint64_t available = capture_free_bytes(folder);
    if (available < config->min_free)
        return fail_setting(error, "capture.min_free",
                            "%s: the disk has only %s free; make room, lower capture.min_free, or "
                            "put capture.path on another disk",
                            config->path, format_size(available).text);
    const uint64_t traces = config->traces == TRACES_UNLIMITED ? 0 : config->traces - stored;
    uint64_t needed = traces * capture_row_bytes(config);
    if (config->compression != COMPRESSION_NONE)
        needed /= BEST_DEFLATE_RATIO;
    return needed <= available - config->min_free ||
           fail_setting(error, "capture.traces",
                        "%s: %" PRIu64 " traces need at least %s, but the disk has %s free above "
                        "capture.min_free; ask for fewer traces or samples, or put capture.path on "
                        "another disk",
                        config->path, traces, format_size(needed).text,
                        format_size(available - config->min_free).text);
}

/* Of 53 bits, which every reader of JSON keeps exactly. */
static uint64_t draw_seed(void)
{
    struct unique_name digits = make_unique_name();
    digits.text[16] = '\0';
    return strtoull(digits.text, NULL, 16) >> 11;
}

bool capture_survey(const struct capture_config *config, struct capture_past *past,
                    struct error *error)
{
    *past = (struct capture_past){.seed = config->seed_is_open ? draw_seed() : config->seed};
    if (!driver_for(config)->check(config, error))
        return false;
    if (path_exists(config->path) && !check_existing_store(config, past, error))
        return false;
    if (past->tally.traces >= config->traces)
        return true;
    char *folder = path_folder(config->path, error);
    char *nearest = folder ? path_nearest_existing(folder, error) : NULL;
    bool ok = nearest && check_folder(config->path, folder, error) &&
              check_space(config, nearest, past->tally.traces, error);
    free(nearest);
    free(folder);
    return ok;
}

bool capture_check(const struct capture_config *config, uint64_t *stored, struct error *error)
{
    struct capture_past past;
    const bool ok = capture_survey(config, &past, error);
    *stored = past.tally.traces;
    return ok;
}
