#include "base/home.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

char *home_folder(enum home_kind kind, struct error *error)
{
    static const struct {
        const char *variable, *below;
    } homes[][3] = {
        [HOME_CACHE] = {{"TRACEMILL_HOME", "/cache"},
                        {"XDG_CACHE_HOME", "/tracemill"},
                        {"HOME", "/.cache/tracemill"}},
        [HOME_STATE] = {{"TRACEMILL_HOME", ""},
                        {"XDG_STATE_HOME", "/tracemill"},
                        {"HOME", "/.local/state/tracemill"}},
    };
    for (size_t i = 0; i < COUNT_OF(*homes); i++) {
        const char *home = getenv(homes[kind][i].variable);
        if (home && *home)
            return text_format(error, "%s%s", home, homes[kind][i].below);
    }
    error_set(error, ERROR_INPUT, NULL, "there is no home folder; set TRACEMILL_HOME");
    return NULL;
}
