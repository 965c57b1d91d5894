#include "embedded.h"

#include <string.h>

#include "base/memory.h"

static const struct {
    const char *name;
    const unsigned char *text;
} files[] = {
#include "embedded_files.inc"
};

const char *embedded_text(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (strcmp(files[i].name, name) == 0)
            return (const char *)files[i].text;
    }
    return NULL;
}
