/* Parses stored programs, and keeps them by their serial numbers. For any thread. */
#pragma once

#include "api/json/cached_job.h"

/* Free it with cache_destroy. */
struct cache *program_cache_create(void);

/* Returns a reference to what was read from a stored program, or NULL if it is not in the cache. */
struct cached_job *program_cache_find(struct cache *cache, uint64_t serial);
void program_cache_keep(struct cache *cache, uint64_t serial, struct cached_job *program);

/* Release *out with cached_release on failure too, unless it is NULL. */
MUST_USE enum status program_parse(const struct settings *settings, const char *text, size_t size,
                                   struct json_limits limits, struct cached_job **out,
                                   struct error *err);
