/* A serial number is never reused, so a replaced program is simply left to be evicted. */
#include "api/json/program_cache.h"

#include "base/system/numeric.h"

/* This has room for a program with the most ops that are allowed by default. */
#define CACHE_BYTES (64 * MIB)

struct cache *program_cache_create(void)
{
    return cache_create(CACHE_BYTES);
}

struct cached_job *program_cache_find(struct cache *cache, uint64_t serial)
{
    return cache_find(cache, &serial, sizeof serial);
}

void program_cache_keep(struct cache *cache, uint64_t serial, struct cached_job *program)
{
    cache_keep(cache, &serial, sizeof serial, &program->cached);
}

enum status program_parse(const struct settings *settings, const char *text, size_t size,
                          struct json_limits limits, struct cached_job **out, struct error *err)
{
    struct json_outline outline;
    TRY(json_outline_make(text, size, limits, &outline, err));
    enum status status =
        cached_job_parse(settings, program_read, &outline, &outline.root, out, err);
    json_outline_free(&outline);
    if (status == STATUS_OK)
        cached_job_identify(*out);
    return status;
}
