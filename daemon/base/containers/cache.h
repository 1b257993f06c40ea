/* Records that cost time to make and never change, kept by key within a budget of bytes. The one
 * that has gone unused longest goes first. Keys are compared whole. All of this is for any thread.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>
#include <sys/queue.h>

#include "base/containers/arena.h"

/* The first member of each record. */
struct cached {
    struct arena arena; /* All else that the record owns. */

    /* The cache's own. */
    atomic_size_t refcount;
    size_t size;
    const void *key;
    size_t key_size;
    TAILQ_ENTRY(cached) link;
};

struct cache;

struct cache *cache_create(size_t max_bytes);
/* Records that are held outlive it. Accepts NULL. */
void cache_destroy(struct cache *cache);

/* A record, which the caller holds, or NULL. */
void *cache_find(struct cache *cache, const void *key, size_t key_size);

/* Keeps a new record, in place of any other with this key, unless it would take over an eighth of
 * the budget. The caller still holds it, and may no longer change it. */
void cache_keep(struct cache *cache, const void *key, size_t key_size, struct cached *record);

/* A zeroed record of `size` bytes, which the caller holds. */
void *cached_create(size_t size) __attribute__((returns_nonnull));
void cached_release(struct cached *record);
size_t cached_bytes(const struct cached *record);
