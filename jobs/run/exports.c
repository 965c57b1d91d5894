#include "run/exports.h"

#include "base/machine.h"
#include "base/text.h"
#include "spec/paths.h"

static struct export_request request_for(const struct job *job, size_t index,
                                         const struct input *input)
{
    return (struct export_request){&job->exports[index], &job->input, input,
                                   job->threads ? (unsigned)job->threads : machine_cores(),
                                   job->memory};
}

static const char *other_export_of(const json_t *plans, const char *file)
{
    json_t *all = (json_t *)plans;
    for (void *at = json_object_iter(all); at; at = json_object_iter_next(all, at)) {
        const json_t *files = json_object_get(json_object_iter_value(at), "files");
        for (size_t i = 0; i < json_array_size(files); i++)
            if (is_same_place(json_string_value(json_array_get(files, i)), file))
                return json_object_iter_key(at);
    }
    return NULL;
}

/* Only the plan knows the names of the files in a set. */
static bool check_files(const struct job *job, size_t index, const json_t *plan,
                        const json_t *earlier_plans, struct error *error)
{
    char setting[sizeof error->setting] = "";
    text_append(setting, sizeof setting, "%s.path", job->exports[index].name);
    const json_t *files = json_object_get(plan, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        const char *file = json_string_value(json_array_get(files, i));
        const char *key = job_key_reading(job, file);
        if (key)
            return fail_setting(error, setting, "%s: this is the input (%s); choose another name",
                                file, key);
        const char *other = other_export_of(earlier_plans, file);
        if (other)
            return fail_setting(error, setting, "[%s] writes %s too; choose another name", other,
                                file);
    }
    return true;
}

json_t *exports_plan(const struct job *job, const struct input *input, struct warnings *warnings,
                     struct error *error)
{
    json_t *plans = json_object();
    for (size_t i = 0; i < job->export_count; i++) {
        struct export_request request = request_for(job, i, input);
        json_t *plan = export_plan(&request, warnings, error);
        bool ok = plan && check_files(job, i, plan, plans, error);
        json_object_set_new(plans, job->exports[i].name, plan);
        if (!ok) {
            json_decref(plans);
            return NULL;
        }
    }
    return plans;
}

json_t *exports_run(const struct job *job, const struct input *input, struct warnings *warnings,
                    struct monitor *monitor, struct error *error)
{
    json_t *results = json_object();
    for (size_t i = 0; i < job->export_count; i++) {
        struct export_request request = request_for(job, i, input);
        json_t *result = export_run(&request, warnings, monitor, error);
        if (!result) {
            json_decref(results);
            return NULL;
        }
        json_object_set_new(results, job->exports[i].name, result);
    }
    return results;
}
