#include "run/comparison.h"

#include <stdlib.h>

#include "base/files.h"
#include "base/text.h"
#include "run/history.h"
#include "run/output.h"
#include "run/run.h"

static json_t *make_row(const char *folder, const json_t *member)
{
    json_t *output = json_sprintf("%s/%s", folder, text_of(member, "label"));
    json_t *result = output_read_result(json_string_value(output));
    json_t *row =
        json_pack("{sO so sO? sO? sO? so}", "value", json_object_get(member, "value"), "output",
                  output, "status", json_object_get(result, "status"), "expect_met",
                  json_object_get(result, "expect_met"), "seconds",
                  json_object_get(result, "seconds"), "results", result_headlines(result));
    json_decref(result);
    return row;
}

json_t *comparison_make(const json_t *sweep)
{
    const json_t *members = json_object_get(sweep, "members");
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(members); i++)
        json_array_append_new(rows, make_row(text_of(sweep, "folder"), json_array_get(members, i)));
    return json_pack("{si ss ss ss so}", "schema", RESULT_SCHEMA, "name", text_of(sweep, "name"),
                     "key", text_of(sweep, "key"), "folder", text_of(sweep, "folder"), "rows",
                     rows);
}

bool comparison_write(const json_t *sweep, struct error *error)
{
    if (!path_exists(text_of(sweep, "folder")))
        return true; /* no job of it has started */
    json_t *table = comparison_make(sweep);
    char *path = path_join(text_of(sweep, "folder"), "sweep.json", error);
    bool ok = path && replace_json_file(path, table, true, error);
    free(path);
    json_decref(table);
    return ok;
}
