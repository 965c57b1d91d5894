/* A trace set that has a future capture's shape and no data. */
#include <stdlib.h>

#include "base/text.h"
#include "plan.h"

static bool refuse_read(struct array *array, struct range rows, struct range columns, void *out,
                        struct read_scratch *scratch, struct error *error)
{
    (void)rows, (void)columns, (void)out, (void)scratch;
    return fail_run(error, "%s: has not been captured yet", array->name);
}

static void close_preview(struct array *array)
{
    free(array->name);
    free(array);
}

static struct array *preview_array(const struct capture_config *config, const char *folder,
                                   const struct store_field *dataset, struct error *error)
{
    static const struct array_ops ops = {.read = refuse_read, .close = close_preview};
    struct array *array = allocate(1, sizeof *array, error);
    if (!array)
        return NULL;
    *array = (struct array){
        .ops = &ops,
        .name = text_format(error, "%s:%s%s", config->path, folder, dataset->name),
        .type = dataset->type,
        .rows = min_u64(config->traces, MAX_TRACES),
        .columns = dataset->width,
        .block_rows = 1,
        .block_columns = dataset->width,
    };
    if (array->name)
        return array;
    free(array);
    return NULL;
}

struct trace_set *capture_preview(const struct capture_config *config, struct error *error)
{
    struct trace_set *set = trace_set_create(config->path, "store", error);
    if (!set)
        return NULL;
    struct capture_format format = capture_format_of(config);
    set->is_preview = true;
    set->scale = format.scale;
    set->offset = format.offset;
    struct store_field traces = {"traces", format.type, config->samples};
    set->traces = preview_array(config, "/", &traces, error);
    bool ok = set->traces != NULL;
    for (size_t i = 0; ok && i < format.field_count; i++) {
        struct array *values = preview_array(config, "/metadata/", &format.fields[i], error);
        ok = values && trace_set_put_field(set, format.fields[i].name, values, error);
    }
    if (ok)
        return set;
    trace_set_close(set);
    return NULL;
}
