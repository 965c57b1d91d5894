#include "service/result_operations.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fence.h"
#include "base/files.h"
#include "base/memory.h"
#include "run/history.h"
#include "run/output.h"
#include "run/run.h"
#include "service/places.h"
#include "service/queue_operations.h"

#define MAX_REPORT_BYTES (64 * MIB)

static bool has_ticket(const json_t *result, const json_t *row)
{
    return json_equal(json_object_get(result, "ticket"), json_object_get(row, "ticket"));
}

/* A later run has moved them to runs/, where the history finds them. */
static json_t *locate_earlier_results(const json_t *row)
{
    struct error ignored;
    struct warnings unheard = {0};
    const struct history_filter filter = {.ticket = text_of(row, "ticket"), .last = 1};
    json_t *records = history_read(&filter, &unheard, &ignored);
    json_t *place = json_incref(json_object_get(json_array_get(records, 0), "result"));
    json_decref(records);
    warnings_free(&unheard);
    return place;
}

static char *find_folder_of_job(struct call *call, uint64_t id, struct error *error)
{
    json_t *row = find_served_job(call, id, error);
    if (!row)
        return NULL;
    json_t *latest = output_read_result(text_of(row, "output"));
    json_t *earlier = has_ticket(latest, row) ? NULL : locate_earlier_results(row);
    char *folder = NULL;
    if (has_ticket(latest, row)) {
        folder = text_copy(text_of(row, "output"), error);
    } else if (json_is_string(earlier)) {
        folder = path_folder(json_string_value(earlier), error);
    } else {
        call->refusal = REFUSAL_MISSING;
        error_set(error, ERROR_INPUT, NULL, "job %" PRIu64 " is %s, and has no results", id,
                  text_of(row, "state"));
    }
    json_decref(earlier);
    json_decref(latest);
    json_decref(row);
    return folder;
}

char *find_result_file(struct call *call, const char *name, struct error *error)
{
    const uint64_t id = count_of(call->arguments, "job");
    const char *output = call_text(call, "output");
    if (!id == !output) {
        error_set(error, ERROR_INPUT, NULL,
                  "say whose results: give either `job`, an id, or `output`, a folder");
        return NULL;
    }
    char *folder =
        output ? place_resolve(call, output, true, error) : find_folder_of_job(call, id, error);
    char *path = folder ? text_format(error, "%s/%s", folder, name) : NULL;
    free(folder);
    if (path && place_check(call, path, true, error))
        return path;
    free(path);
    return NULL;
}

bool do_read_result(struct call *call, struct error *error)
{
    char *path = find_result_file(call, "result.json", error);
    uint64_t size = 0;
    const int descriptor = path ? open_input_file(path, &size, error) : -1;
    FILE *file = descriptor >= 0 ? fdopen(descriptor, "r") : NULL;
    json_error_t fault = {0};
    call->document = file ? json_loadf(file, 0, &fault) : NULL;
    const bool ok =
        json_is_object(call->document) ||
        (descriptor >= 0 && fail_input(error, "%s:%d: this is no result (%s); run the job again",
                                       path, fault.line, fault.text));
    if (file)
        fclose(file);
    else if (descriptor >= 0)
        close(descriptor);
    free(path);
    return ok;
}

bool do_read_report(struct call *call, struct error *error)
{
    char *path = find_result_file(call, "report.html", error);
    uint64_t size = 0;
    const int descriptor = path ? open_input_file(path, &size, error) : -1;
    if (descriptor >= 0 &&
        (size <= MAX_REPORT_BYTES ||
         fail_input(error, "%s: this is too large for a report; draw it again", path)))
        call->body = allocate(size, 1, error);
    call->body_bytes = size;
    call->media_type = "text/html; charset=utf-8";
    const bool ok = call->body && read_at(descriptor, call->body, size, 0, path, error);
    if (descriptor >= 0)
        close(descriptor);
    free(path);
    return ok;
}

bool do_list_history(struct call *call, struct error *error)
{
    const struct history_filter filter = {.name = call_text(call, "name"),
                                          .status = call_text(call, "status"),
                                          .last = count_of(call->arguments, "last")};
    struct warnings warnings = {0};
    json_t *runs = history_read(&filter, &warnings, error);
    json_int_t hidden = 0;
    for (size_t i = json_array_size(runs); i-- > 0;) {
        if (!fence_holds(text_of(json_array_get(runs, i), "output")))
            hidden += json_array_remove(runs, i) == 0;
    }
    const bool ok = runs && call_answer(call,
                                        json_pack("{so sI so}", "runs", runs, "hidden", hidden,
                                                  "warnings", json_warnings(&warnings)),
                                        error);
    warnings_free(&warnings);
    return ok;
}
