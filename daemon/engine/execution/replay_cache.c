/* An LRU cache behind a table of recent keys' hashes, which keeps out what comes only once. */
#include "engine/execution/replay_cache.h"

#include <stdlib.h>

#include "base/system/alloc.h"
#include "gpu/recording.h"

/* Each replay has command pools of its own, and each dispatch takes some hundred bytes here and in
 * the driver. */
enum { MAX_REPLAYS = 128, MAX_DISPATCHES = 4 * REPLAY_MAX_DISPATCHES, RECENT_HASHES = 1024 };

struct replay_cache {
    struct table by_key;
    TAILQ_HEAD(, replay) by_use;
    uint64_t dispatches, hits;
    uint64_t recent[RECENT_HASHES];
};

struct replay_cache *replay_cache_create(void)
{
    struct replay_cache *cache = NEW(struct replay_cache);
    TAILQ_INIT(&cache->by_use);
    return cache;
}

void replay_release(struct replay *replay)
{
    if (!replay || --replay->refcount > 0)
        return;
    for (size_t i = 0; i < replay->parts.count; i++)
        recording_destroy(replay->parts.items[i].replay.recording);
    arena_free(&replay->arena);
    free(replay);
}

static void shrink_to(struct replay_cache *cache, size_t count)
{
    for (struct replay *oldest = TAILQ_FIRST(&cache->by_use), *next;
         oldest && (cache->by_key.count > count || cache->dispatches > MAX_DISPATCHES);
         oldest = next) {
        next = TAILQ_NEXT(oldest, link);
        TAILQ_REMOVE(&cache->by_use, oldest, link);
        table_remove(&cache->by_key, oldest->key.bytes, oldest->key.size);
        cache->dispatches -= oldest->dispatches;
        replay_release(oldest);
    }
}

void replay_cache_destroy(struct replay_cache *cache)
{
    shrink_to(cache, 0);
    table_free(&cache->by_key);
    free(cache);
}

static struct replay *add(struct replay_cache *cache, struct hashed_key key, uint64_t dispatches)
{
    cache->dispatches += dispatches;
    shrink_to(cache, MAX_REPLAYS - 1);
    struct replay *replay = NEW(struct replay);
    key.bytes = arena_copy(&replay->arena, key.bytes, key.size);
    replay->refcount = 1;
    replay->key = key;
    replay->dispatches = dispatches;
    table_insert(&cache->by_key, key.bytes, key.size, replay);
    return replay;
}

struct replay *replay_cache_obtain(struct replay_cache *cache, struct hashed_key key,
                                   uint64_t dispatches)
{
    struct replay *replay = table_find_hashed(&cache->by_key, key);
    uint64_t *recent = &cache->recent[key.hash % RECENT_HASHES];
    if (replay) {
        cache->hits++;
        TAILQ_REMOVE(&cache->by_use, replay, link);
    } else if (*recent == key.hash) {
        replay = add(cache, key, dispatches);
    } else {
        *recent = key.hash;
        return NULL;
    }
    TAILQ_INSERT_TAIL(&cache->by_use, replay, link);
    replay->refcount++;
    return replay;
}

uint64_t replay_cache_hits(const struct replay_cache *cache)
{
    return cache->hits;
}
