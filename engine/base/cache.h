/* Things that are slow to work out and safe to lose, in $TRACEMILL_HOME/cache or the XDG cache
 * folder. Nothing here fails: what cannot be stored or read back intact is a miss. */
#pragma once

#include <stddef.h>

/* The file for a key, which may be long, as FOLDER/KIND-HASH; to free(). NULL without a home. */
char *cache_path(const char *kind, const char *key);
/* To free(); NULL on a miss. */
void *cache_load(const char *kind, const char *key, size_t *size);
/* Other processes see the old entry or the new one, whole. */
void cache_store(const char *kind, const char *key, const void *data, size_t size);
void cache_forget(const char *kind, const char *key);
/* Plain text for people to read. Returns its path, to free(), or NULL. */
char *cache_store_text(const char *kind, const char *text);
