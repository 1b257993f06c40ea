/* What is known beforehand makes a plan's key. The names that it depends on are known only once it
 * is made, so those are noted, and asked about again each time. */
#include "engine/submission/plan_cache.h"

#include <stdlib.h>

#include "base/system/alloc.h"
#include "engine/kernels/pipeline_cache.h"

#define CACHE_BYTES (32 * MIB)

struct plans {
    struct cache *cache;
    _Atomic uint64_t hits, misses;
};

/* Stands between the planner and the lookup that it was given. */
struct witness {
    const struct plan_params *params;
    struct shared_plan *shared;
};

struct plans *plans_create(void)
{
    struct plans *plans = NEW(struct plans);
    plans->cache = cache_create(CACHE_BYTES);
    return plans;
}

void plans_destroy(struct plans *plans)
{
    if (plans)
        cache_destroy(plans->cache);
    free(plans);
}

static enum status look_up_and_note(void *context, const char *name, struct array_type *out,
                                    struct error *err)
{
    const struct witness *witness = context;
    struct arena *arena = &witness->shared->cached.arena;
    struct premise *premise = ARRAY_PUSH(arena, &witness->shared->premises);
    premise->name = arena_string(arena, name);
    premise->status = witness->params->lookup(witness->params->context, name, &premise->type, err);
    *out = premise->type;
    return premise->status;
}

static void note_kernel_keys(struct shared_plan *shared)
{
    size_t count = shared->plan.kernels.count;
    shared->kernel_keys = ARENA_NEW(&shared->cached.arena, struct hashed_key, count);
    for (size_t i = 0; i < count; i++)
        shared->kernel_keys[i] = kernel_key(&shared->plan.kernels.items[i]);
}

static enum status make(const struct plan_order *order, struct shared_plan **out, struct error *err)
{
    struct shared_plan *shared = cached_create(sizeof *shared);
    struct plan_params params = order->params;
    params.lookup = look_up_and_note;
    params.context = &(struct witness){&order->params, shared};
    enum status status = order->planner(&params, &shared->cached.arena, &shared->plan, err);
    if (status != STATUS_OK) {
        cached_release(&shared->cached);
        return status;
    }
    note_kernel_keys(shared);
    *out = shared;
    return STATUS_OK;
}

static bool premises_hold(const struct shared_plan *shared, const struct plan_params *params)
{
    for (size_t i = 0; i < shared->premises.count; i++) {
        const struct premise *premise = &shared->premises.items[i];
        struct array_type type;
        struct error ignored;
        enum status status = params->lookup(params->context, premise->name, &type, &ignored);
        if (status != premise->status ||
            (status == STATUS_OK && (type.dtype != premise->type.dtype ||
                                     !shape_equal(&type.shape, &premise->type.shape))))
            return false;
    }
    return true;
}

static struct text key_of(const struct plan_order *order)
{
    const struct plan_params *params = &order->params;
    const uint64_t words[] = {order->program_id, order->tuning_edition, params->frugal,
                              params->explain, params->max_returned_elements};
    struct text key = {0};
    text_append_bytes(&key, words, sizeof words);
    text_append_bytes(&key, alloc_checked_text(&order->kernel_serials),
                      order->kernel_serials.length);
    return key;
}

static enum status find_or_make(struct plans *plans, const struct plan_order *order,
                                const struct text *key, struct shared_plan **out, struct error *err)
{
    struct shared_plan *found = cache_find(plans->cache, alloc_checked_text(key), key->length);
    if (found && premises_hold(found, &order->params)) {
        plans->hits++;
        *out = found;
        return STATUS_OK;
    }
    if (found)
        cached_release(&found->cached);
    plans->misses++;
    TRY(make(order, out, err));
    cache_keep(plans->cache, key->chars, key->length, &(*out)->cached);
    return STATUS_OK;
}

enum status plans_obtain(struct plans *plans, const struct plan_order *order,
                         struct shared_plan **out, struct error *err)
{
    if (order->program_id == 0)
        return make(order, out, err);
    struct text key = key_of(order);
    enum status status = find_or_make(plans, order, &key, out, err);
    text_free(&key);
    return status;
}

struct plan_stats plans_stats(const struct plans *plans)
{
    return (struct plan_stats){plans->hits, plans->misses};
}
