/* A plan's key is made of what is known before planning. The buffers that it depends on are known
 * only afterwards, so each lookup is recorded as a guard, and checked again on every hit. */
#include "engine/execution/plan_cache.h"

#include <stdlib.h>

#include "base/system/alloc.h"
#include "engine/kernels/pipeline_cache.h"

#define CACHE_BYTES (32 * MIB)

struct plan_cache {
    struct cache *cache;
    _Atomic uint64_t hits, misses;
};

/* Wraps the planner's lookup function, to record each answer. */
struct guard_recorder {
    const struct plan_params *params;
    struct shared_plan *shared;
};

struct plan_cache *plan_cache_create(void)
{
    struct plan_cache *plans = NEW(struct plan_cache);
    plans->cache = cache_create(CACHE_BYTES);
    return plans;
}

void plan_cache_destroy(struct plan_cache *plans)
{
    cache_destroy(plans->cache);
    free(plans);
}

static enum status look_up_and_note(void *context, const char *name, struct array_type *out,
                                    struct error *err)
{
    const struct guard_recorder *recorder = context;
    struct arena *arena = &recorder->shared->cached.arena;
    struct plan_guard *guard = ARRAY_PUSH(arena, &recorder->shared->guards);
    guard->name = arena_string(arena, name);
    guard->status = recorder->params->lookup(recorder->params->context, name, &guard->type, err);
    *out = guard->type;
    return guard->status;
}

static enum status make(const struct plan_request *request, struct shared_plan **out,
                        struct error *err)
{
    struct shared_plan *shared = cached_create(sizeof *shared);
    struct plan_params params = request->params;
    params.lookup = look_up_and_note;
    params.context = &(struct guard_recorder){&request->params, shared};
    enum status status = request->planner(&params, &shared->cached.arena, &shared->plan, err);
    if (status != STATUS_OK) {
        cached_release(&shared->cached);
        return status;
    }
    size_t count = shared->plan.kernels.count;
    shared->kernel_keys = ARENA_NEW(&shared->cached.arena, struct hashed_key, count);
    for (size_t i = 0; i < count; i++)
        shared->kernel_keys[i] = kernel_key(&shared->plan.kernels.items[i]);
    *out = shared;
    return STATUS_OK;
}

static bool guards_hold(const struct shared_plan *shared, const struct plan_params *params)
{
    for (size_t i = 0; i < shared->guards.count; i++) {
        const struct plan_guard *guard = &shared->guards.items[i];
        struct array_type type;
        struct error ignored;
        enum status status = params->lookup(params->context, guard->name, &type, &ignored);
        if (status != guard->status ||
            (status == STATUS_OK &&
             (type.dtype != guard->type.dtype || !shape_equal(&type.shape, &guard->type.shape))))
            return false;
    }
    return true;
}

static struct text key_of(const struct plan_request *request)
{
    const struct plan_params *params = &request->params;
    const uint64_t words[] = {request->program_id, request->tuning_edition, params->low_memory,
                              params->explain, params->max_returned_elements};
    struct text key = {0};
    text_append_bytes(&key, words, sizeof words);
    text_append_bytes(&key, alloc_checked_text(&request->kernel_serials),
                      request->kernel_serials.length);
    return key;
}

enum status plan_cache_obtain(struct plan_cache *plans, const struct plan_request *request,
                              struct shared_plan **out, struct error *err)
{
    if (request->program_id == 0)
        return make(request, out, err);
    struct text key = key_of(request);
    enum status status = STATUS_OK;
    struct shared_plan *found = cache_find(plans->cache, alloc_checked_text(&key), key.length);
    if (found && guards_hold(found, &request->params)) {
        plans->hits++;
        *out = found;
    } else {
        if (found)
            cached_release(&found->cached);
        plans->misses++;
        status = make(request, out, err);
        if (status == STATUS_OK)
            cache_keep(plans->cache, key.chars, key.length, &(*out)->cached);
    }
    text_free(&key);
    return status;
}

struct plan_stats plan_cache_stats(const struct plan_cache *plans)
{
    return (struct plan_stats){plans->hits, plans->misses};
}
