/* Checks the names of sections and keys, and says what was probably meant by a wrong one. */
#pragma once

#include "spec/options.h"

/* Both bring the name to its one spelling, in place. */
const struct section *check_section_name(char *name, struct error *error);
const struct option *check_key_name(const struct section *section, char *key, struct error *error);

/* The error for a key that comes before any section. */
void refuse_homeless_key(const char *key, struct error *error);
