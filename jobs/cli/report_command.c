/* `report`. */
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "report/report.h"
#include "run/output.h"
#include "run/run.h"
#include "traces/bytes/source.h"

static bool is_own_report(const json_t *result, const char *path, struct error *error)
{
    const json_t *files = json_object_get(result, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        const char *name = json_string_value(json_array_get(files, i));
        if (name && strcmp(name, REPORT_NAME) == 0)
            return true;
    }
    return !path_exists(path) ||
           fail_input(error, "%s was not written by that run; move it away first", path);
}

static char *draw(const char *folder, const json_t *result, struct error *error)
{
    char *path = path_join(folder, JOB_NAME, error);
    struct source *job = path ? source_open_file(path, error) : NULL;
    char *job_text = job ? source_read_text(job, error) : NULL;
    char *page = job_text ? report_draw(result, folder, job_text, error) : NULL;
    free(job_text);
    source_close(job);
    free(path);
    return page;
}

static bool check_result(const char *folder, const json_t *result, struct error *error)
{
    if (!json_is_object(json_object_get(result, "results")))
        return fail_input(error,
                          "%s: there is no readable " RESULT_NAME
                          "; name the output folder of a job that has ended",
                          folder);
    return count_of(result, "schema") == RESULT_SCHEMA ||
           fail_input(error, "%s: its result is of another version; use a newer tracemill", folder);
}

bool command_report(const struct request *request, struct reply *reply, struct error *error)
{
    const char *folder = request->operands[0];
    json_t *result = output_read_result(folder);
    char *path = check_result(folder, result, error) ? path_join(folder, REPORT_NAME, error) : NULL;
    char *page = path && is_own_report(result, path, error) ? draw(folder, result, error) : NULL;
    const bool ok = page && replace_file(path, page, strlen(page), error);
    if (ok)
        reply->document = json_pack("{si ss so}", "schema", RESULT_SCHEMA, "status", "done",
                                    "report", json_text(path));
    if (ok && !request->has[FLAG_JSON])
        say("%s", path);
    free(page);
    free(path);
    json_decref(result);
    return ok;
}
