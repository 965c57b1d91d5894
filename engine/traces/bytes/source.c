#include "traces/bytes/source.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"

#define MAX_TEXT_BYTES (4 * MIB)

static bool file_read(struct source *source, void *out, size_t size, uint64_t offset,
                      struct error *error)
{
    return read_at(source->descriptor, out, size, offset, source->name, error);
}

static const struct source_ops file_ops = {.read = file_read};

struct source *source_open_file(const char *path, struct error *error)
{
    struct source *source = allocate(1, sizeof *source, error);
    if (!source)
        return NULL;
    *source = (struct source){.ops = &file_ops, .name = text_copy(path, error)};
    source->descriptor = open_input_file(path, &source->size, error);
    if (source->name && source->descriptor >= 0)
        return source;
    source_close(source);
    return NULL;
}

struct source source_borrow(int descriptor, const char *name)
{
    return (struct source){
        .ops = &file_ops, .name = (char *)name, .descriptor = descriptor, .size = UINT64_MAX};
}

void source_close(struct source *source)
{
    if (!source)
        return;
    if (source->ops->close)
        source->ops->close(source);
    if (source->descriptor >= 0)
        close(source->descriptor);
    free(source->name);
    free(source);
}

bool source_read(struct source *source, void *out, size_t size, uint64_t offset,
                 struct error *error)
{
    if (offset > source->size || size > source->size - offset)
        return fail_input(error, "%s: it ends too early, so it was cut short; copy it again",
                          source->name);
    return source->ops->read(source, out, size, offset, error);
}

bool source_check(struct source *source, struct error *error)
{
    return !source->ops->check || source->ops->check(source, error);
}

char *source_read_text(struct source *source, struct error *error)
{
    if (source->size > MAX_TEXT_BYTES) {
        error_set(error, ERROR_INPUT, NULL,
                  "%s: it is larger than %s, the limit for a description; save the project again",
                  source->name, format_size(MAX_TEXT_BYTES).text);
        return NULL;
    }
    char *text = allocate(source->size + 1, 1, error);
    if (text && source_read(source, text, source->size, 0, error) && source_check(source, error))
        return text;
    free(text);
    return NULL;
}
