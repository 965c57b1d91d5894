#include "run/comparison.h"

#include <stdlib.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "run/history.h"
#include "run/run.h"

static json_t *make_row(const char *folder, const json_t *member)
{
    return json_pack("{sO so sn sn sn s{}}", "value", json_object_get(member, "value"), "output",
                     json_sprintf("%s/%s", folder, text_of(member, "label")), "status",
                     "expect_met", "seconds", "results");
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

void comparison_fill(json_t *table, size_t member, const json_t *result)
{
    json_t *row = json_array_get(json_object_get(table, "rows"), member);
    static const char *const keys[] = {"status", "expect_met", "seconds"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (json_object_get(result, keys[i]))
            json_object_set(row, keys[i], json_object_get(result, keys[i]));
    }
    json_object_set_new(row, "results", result_headlines(result));
}

bool comparison_write(const json_t *table, struct error *error)
{
    if (!path_exists(text_of(table, "folder")))
        return true; /* no job of it has started */
    char *path = path_join(text_of(table, "folder"), "sweep.json", error);
    bool ok = path && replace_json_file(path, table, true, error);
    free(path);
    return ok;
}
