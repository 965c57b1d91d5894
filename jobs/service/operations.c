#include "service/operations.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "embedded.h"
#include "service/arguments.h"

static const struct {
    const char *name;
    operation_handler *handle;
} handlers[] = {
    {"get_status", do_get_status},
    {"follow_job", do_follow_job},
    {"read_log", do_read_log},
    {"cancel_job", do_cancel_job},
    {"retry_job", do_retry_job},
    {"list_options", do_list_options},
    {"check_job", do_check_job},
    {"submit_job", do_submit_job},
    {"read_result", do_read_result},
    {"read_curve", do_read_curve},
    {"read_report", do_read_report},
    {"list_history", do_list_history},
    {"list_benchmarks", do_list_benchmarks},
    {"list_files", do_list_files},
    {"describe_traces", do_describe_traces},
    {"read_trace", do_read_trace},
    {"read_traces", do_read_traces},
    {"read_statistics", do_read_statistics},
    {"select_traces", do_select_traces},
};

/* Follows a {"$ref": "#/components/KIND/NAME"}. */
static json_t *resolve(const json_t *api, const char *kind, json_t *object)
{
    const char *name = strrchr(text_of(object, "$ref"), '/');
    json_t *all = json_object_get(json_object_get(api, "components"), kind);
    return name ? json_object_get(all, name + 1) : object;
}

/* One object's schema for all that comes in the path, the query and the body. */
static json_t *gather_schema(const json_t *api, const json_t *entry)
{
    json_t *schema = json_pack("{ss s{} s[] sb}", "type", "object", "properties", "required",
                               "additionalProperties", false);
    json_t *properties = json_object_get(schema, "properties");
    const json_t *parameters = json_object_get(entry, "parameters");
    for (size_t i = 0; i < json_array_size(parameters); i++) {
        const json_t *parameter = resolve(api, "parameters", json_array_get(parameters, i));
        json_t *property = json_copy(json_object_get(parameter, "schema"));
        json_object_set(property, "description", json_object_get(parameter, "description"));
        json_object_set_new(properties, text_of(parameter, "name"), property);
        if (flag_of(parameter, "required"))
            json_add_once(json_object_get(schema, "required"), text_of(parameter, "name"));
    }
    json_t *body = resolve(api, "requestBodies", json_object_get(entry, "requestBody"));
    json_t *members = NULL;
    if (body && json_unpack(body, "{s{s{s{so}}}}", "content", "application/json", "schema",
                            "properties", &members) == 0)
        json_object_update(properties, members);
    return schema;
}

static bool add_operation(struct service *service, const json_t *api, const char *path,
                          const char *method, const json_t *entry, struct error *error)
{
    struct operation *all =
        reallocate(service->operations, service->operation_count + 1, sizeof *all, error);
    if (!all)
        return false;
    service->operations = all;
    struct operation *operation = &all[service->operation_count++];
    const char *name = text_of(entry, "operationId");
    *operation = (struct operation){
        .facts = json_pack("{ss ss ss ss ss so}", "name", name, "method", method, "path", path,
                           "summary", text_of(entry, "summary"), "description",
                           text_of(entry, "description"), "schema", gather_schema(api, entry)),
        .is_tool = !flag_of(entry, "x-http-only")};
    for (size_t i = 0; i < COUNT_OF(handlers); i++) {
        if (strcmp(handlers[i].name, name) == 0)
            operation->handle = handlers[i].handle;
    }
    return operation->facts || fail_run(error, "out of memory");
}

bool operations_load(struct service *service, struct error *error)
{
    json_error_t fault;
    json_t *api = json_loads(embedded_text("openapi.json"), 0, &fault);
    bool ok = api || fail_run(error, "openapi.json:%d: %s", fault.line, fault.text);
    const char *path;
    json_t *methods;
    json_object_foreach(json_object_get(api, "paths"), path, methods)
    {
        for (void *at = json_object_iter(methods); at; at = json_object_iter_next(methods, at))
            ok = ok && add_operation(service, api, path, json_object_iter_key(at),
                                     json_object_iter_value(at), error);
    }
    json_decref(api);
    return ok;
}

void operations_free(struct service *service)
{
    for (size_t i = 0; i < service->operation_count; i++)
        json_decref(service->operations[i].facts);
    free(service->operations);
}

const struct operation *operation_find(const struct service *service, const char *name)
{
    for (size_t i = 0; i < service->operation_count; i++) {
        if (strcmp(text_of(service->operations[i].facts, "name"), name) == 0)
            return &service->operations[i];
    }
    return NULL;
}

bool call_perform(struct call *call, const struct operation *operation, json_t *arguments,
                  struct error *error)
{
    call->service->was_used = true;
    call->arguments =
        arguments_check(json_object_get(operation->facts, "schema"), arguments, error);
    return call->arguments && (!operation->handle || operation->handle(call, error));
}

void call_free(struct call *call)
{
    json_decref(call->arguments);
    json_decref(call->document);
    json_decref(call->text);
    free(call->body);
}

bool call_answer(struct call *call, json_t *document, struct error *error)
{
    call->document = document;
    return document || fail_run(error, "out of memory");
}

bool call_answer_as_kept(struct call *call, const struct kept_answer *kept)
{
    call->document = json_incref(kept->document);
    call->text = json_incref(kept->text);
    return call->document != NULL;
}
