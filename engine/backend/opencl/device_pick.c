/* From the list of devices to those that a job names. */
#include <stdlib.h>
#include <string.h>

#include "backend/opencl/device_list.h"
#include "base/text.h"

static uint64_t number_at(const json_t *entry, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(entry, key));
}

static const char *text_at(const json_t *entry, const char *key)
{
    const char *text = json_string_value(json_object_get(entry, key));
    return text ? text : "";
}

void device_list_read(const json_t *list, struct device_set *all)
{
    const json_t *entries = json_object_get(list, "devices");
    for (all->count = 0; all->count < json_array_size(entries) && all->count < MAX_DEVICES;
         all->count++) {
        const json_t *entry = json_array_get(entries, all->count);
        struct device_info *info = &all->devices[all->count];
        *info = (struct device_info){
            .index = (unsigned)all->count,
            .obstacle = json_string_value(json_object_get(entry, "reason")),
            .is_gpu = strcmp(text_at(entry, "type"), "gpu") == 0,
            .has_fp64 = json_is_true(json_object_get(entry, "fp64")),
            .shares_memory = json_is_true(json_object_get(entry, "shares_memory")),
            .power = number_at(entry, "compute_units") * number_at(entry, "clock_mhz"),
            .memory_bytes = number_at(entry, "memory_bytes"),
            .buffer_bytes = number_at(entry, "buffer_bytes"),
            .local_bytes = number_at(entry, "local_bytes"),
            .group_size = number_at(entry, "group_size"),
        };
        text_append(info->name, sizeof info->name, "%s", text_at(entry, "name"));
        text_append(info->driver, sizeof info->driver, "%s; %s", text_at(entry, "driver"),
                    text_at(entry, "version"));
    }
}

/* A card comes before built-in graphics, whose compute units are many but small. */
static bool is_stronger(const struct device_info *a, const struct device_info *b)
{
    if (!a->obstacle != !b->obstacle)
        return !a->obstacle;
    if (a->is_gpu != b->is_gpu)
        return a->is_gpu;
    return a->shares_memory != b->shares_memory ? b->shares_memory : a->power > b->power;
}

/* A number is an index, unless it is too long for one: "4090" is part of a name. */
static bool mark_matches(const struct device_set *all, const char *term, bool *marked)
{
    const size_t length = strlen(term);
    const bool is_index = length <= 2 && strspn(term, "0123456789") == length;
    bool any = false;
    for (size_t i = 0; length > 0 && i < all->count; i++) {
        if (is_index ? strtoul(term, NULL, 10) == i : !!strcasestr(all->devices[i].name, term))
            any = marked[i] = true;
    }
    return any;
}

static bool mark_wanted(const struct device_set *all, const char *wanted, bool *marked,
                        struct error *error)
{
    for (const char *at = wanted; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL) {
        at += strspn(at, " \t");
        size_t length = strcspn(at, ",");
        while (length > 0 && strchr(" \t", at[length - 1]))
            length--;
        char term[sizeof all->devices->name + 1] = "";
        text_append(term, sizeof term, "%.*s", (int)length, at);
        if (mark_matches(all, term, marked))
            continue;
        char names[2048] = "";
        for (size_t i = 0; i < all->count; i++)
            text_append(names, sizeof names, "%s%zu (%s)", i ? ", " : "", i, all->devices[i].name);
        return fail_setting(error, "job.device",
                            "no OpenCL device matches \"%s\"; give an index or part of a name "
                            "from: %s",
                            term, names);
    }
    return true;
}

bool device_list_pick(const json_t *list, const char *wanted, struct device_set *picked,
                      struct error *error)
{
    bool marked[MAX_DEVICES] = {0};
    device_list_read(list, picked);
    if (picked->count == 0)
        return fail_setting(error, "job.backend", "%s", text_at(list, "reason"));
    size_t best = 0;
    for (size_t i = 1; i < picked->count; i++)
        best = is_stronger(&picked->devices[i], &picked->devices[best]) ? i : best;
    marked[best] = !wanted;
    if (wanted && !mark_wanted(picked, wanted, marked, error))
        return false;

    size_t kept = 0;
    for (size_t i = 0; i < picked->count; i++) {
        const struct device_info *info = &picked->devices[i];
        if (marked[i] && info->obstacle)
            return fail_setting(error, wanted ? "job.device" : "job.backend",
                                "OpenCL device %zu (%s) is unusable: %s", i, info->name,
                                info->obstacle);
        if (marked[i])
            picked->devices[kept++] = *info;
    }
    picked->count = kept;
    return true;
}
