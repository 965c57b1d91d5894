#include "mcp/tools.h"

#include <stdlib.h>
#include <string.h>

#include "service/arguments.h"
#include "service/operations.h"

#define USUAL_POINTS 200

/* An answer is always JSON, and goes into a model's context: so curves are thinned unless it asks,
 * and it must say which traces it wants. */
static json_t *schema_of_tool(const struct operation *operation)
{
    json_t *schema = json_deep_copy(json_object_get(operation->facts, "schema"));
    json_t *properties = json_object_get(schema, "properties");
    json_object_del(properties, "format");
    json_object_set_new(json_object_get(properties, "points"), "default",
                        json_integer(USUAL_POINTS));
    if (operation->handle == do_read_traces) {
        json_add_once(json_object_get(schema, "required"), "traces");
        json_object_set_new(json_object_get(properties, "traces"), "description",
                            json_string("A range a:b of traces, which excludes b."));
    }
    return schema;
}

json_t *tools_list(const struct service *service)
{
    json_t *tools = json_array();
    for (size_t i = 0; i < service->operation_count; i++) {
        const struct operation *operation = &service->operations[i];
        const char *name = text_of(operation->facts, "name");
        const bool only_reads = strcmp(text_of(operation->facts, "method"), "get") == 0 ||
                                operation->handle == do_check_job;
        if (operation->is_tool)
            json_array_append_new(tools,
                                  json_pack("{ss ss ss so s{sb}}", "name", name, "title",
                                            text_of(operation->facts, "summary"), "description",
                                            text_of(operation->facts, "description"), "inputSchema",
                                            schema_of_tool(operation), "annotations",
                                            "readOnlyHint", only_reads));
    }
    return json_pack("{so}", "tools", tools);
}

json_t *tools_call(struct service *service, const json_t *parameters, struct error *error)
{
    const struct operation *operation = operation_find(service, text_of(parameters, "name"));
    if (!operation || !operation->is_tool) {
        error_set(error, ERROR_INPUT, NULL, "there is no tool \"%.60s\"; tools/list has them all",
                  text_of(parameters, "name"));
        return NULL;
    }
    json_t *schema = schema_of_tool(operation);
    json_t *given = json_object_get(parameters, "arguments");
    json_t *arguments = arguments_check(schema, json_is_null(given) ? NULL : given, error);
    struct call call = {.service = service};
    const bool ok = arguments && call_perform(&call, operation, arguments, error);
    char *text = ok ? json_dumps(call.document, JSON_COMPACT) : NULL;
    json_t *result = json_pack("{s[{ss so}] sO* sb}", "content", "type", "text", "text",
                               json_text(text ? text : error->message), "structuredContent",
                               ok ? call.document : NULL, "isError", !ok);
    free(text);
    call_free(&call);
    json_decref(arguments);
    json_decref(schema);
    return result;
}
