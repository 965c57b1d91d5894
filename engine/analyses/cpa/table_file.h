/* A user's model, from a .npy file or from text. */
#pragma once

#include "analyses/cpa/model.h"

/* The values come shifted and scaled to a range near 0 to 1, which changes no r. Free `values`,
 * also after a failure. */
bool model_table_read(struct model_table *table, const char *path, struct error *error);
