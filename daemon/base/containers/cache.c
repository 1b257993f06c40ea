/* The cache is a hash table and an LRU list under one lock. It holds a reference to each record. */
#include "base/containers/cache.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/containers/table.h"
#include "base/system/alloc.h"

enum { LARGEST_RECORDS_PER_BUDGET = 8 };

struct cache {
    size_t max_bytes;
    pthread_mutex_t mutex; /* Guards the rest. */
    size_t bytes;
    struct table by_key;
    TAILQ_HEAD(, cached) by_use;
};

void *cached_create(size_t size)
{
    assert(size >= sizeof(struct cached));
    struct cached *record = alloc_zeroed(1, size);
    atomic_init(&record->refcount, 1);
    record->size = size;
    return record;
}

void *cached_ref(struct cached *record)
{
    record->refcount++;
    return record;
}

void cached_release(struct cached *record)
{
    while (record && --record->refcount == 0) {
        struct cached *parent = record->parent;
        arena_free(&record->arena);
        free(record);
        record = parent;
    }
}

size_t cached_bytes(const struct cached *record)
{
    size_t bytes = 0;
    for (; record; record = record->parent)
        bytes += record->size + record->arena.bytes;
    return bytes;
}

struct cache *cache_create(size_t max_bytes)
{
    struct cache *cache = NEW(struct cache);
    cache->max_bytes = max_bytes;
    pthread_mutex_init(&cache->mutex, NULL);
    TAILQ_INIT(&cache->by_use);
    return cache;
}

static void evict(struct cache *cache, struct cached *record)
{
    table_remove(&cache->by_key, record->key, record->key_size);
    TAILQ_REMOVE(&cache->by_use, record, link);
    cache->bytes -= cached_bytes(record);
    cached_release(record);
}

static void shrink_to(struct cache *cache, size_t bytes)
{
    for (struct cached *oldest = TAILQ_FIRST(&cache->by_use), *next; oldest && cache->bytes > bytes;
         oldest = next) {
        next = TAILQ_NEXT(oldest, link);
        evict(cache, oldest);
    }
}

void cache_destroy(struct cache *cache)
{
    if (!cache)
        return;
    shrink_to(cache, 0);
    table_free(&cache->by_key);
    pthread_mutex_destroy(&cache->mutex);
    free(cache);
}

void *cache_find(struct cache *cache, const void *key, size_t key_size)
{
    pthread_mutex_lock(&cache->mutex);
    struct cached *record = table_find(&cache->by_key, key, key_size);
    if (record) {
        record->refcount++;
        TAILQ_REMOVE(&cache->by_use, record, link);
        TAILQ_INSERT_TAIL(&cache->by_use, record, link);
    }
    pthread_mutex_unlock(&cache->mutex);
    return record;
}

void cache_keep(struct cache *cache, const void *key, size_t key_size, struct cached *record)
{
    assert(!record->key);
    if (cached_bytes(record) + key_size > cache->max_bytes / LARGEST_RECORDS_PER_BUDGET)
        return;
    record->key = arena_copy(&record->arena, key, key_size);
    record->key_size = key_size;
    record->refcount++;

    pthread_mutex_lock(&cache->mutex);
    struct cached *replaced = table_find(&cache->by_key, key, key_size);
    if (replaced)
        evict(cache, replaced);
    table_insert(&cache->by_key, record->key, key_size, record);
    TAILQ_INSERT_TAIL(&cache->by_use, record, link);
    cache->bytes += cached_bytes(record);
    shrink_to(cache, cache->max_bytes);
    pthread_mutex_unlock(&cache->mutex);
}
