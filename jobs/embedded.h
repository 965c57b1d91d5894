/* The page's files, report.css and openapi.json, which the build puts into the program. */
#pragma once

/* By its name without the folder; NULL if there is none. */
const char *embedded_text(const char *name);
