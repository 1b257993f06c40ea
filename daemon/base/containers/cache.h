/* A thread-safe LRU cache of immutable, reference-counted records, within a budget of bytes. Keys
 * are compared in full, so a hash collision cannot return the wrong record. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>
#include <sys/queue.h>

#include "base/containers/arena.h"

/* The first member of each record. */
struct cached {
    struct arena arena; /* Holds everything else that the record owns. */
    /* NULL, or a record that this one borrows from. It has a reference, and counts its bytes. */
    struct cached *parent;

    /* The rest is private to the cache. */
    atomic_size_t refcount;
    size_t size;
    const void *key;
    size_t key_size;
    TAILQ_ENTRY(cached) link;
};

struct cache;

struct cache *cache_create(size_t max_bytes);
/* Records that are still referenced outlive the cache. Accepts NULL. */
void cache_destroy(struct cache *cache);

/* Returns a new reference to the record, or NULL. */
void *cache_find(struct cache *cache, const void *key, size_t key_size);

/* Inserts a new record in place of any other with this key, unless it would take over an eighth of
 * the budget. The caller keeps its reference, and may no longer change the record. */
void cache_keep(struct cache *cache, const void *key, size_t key_size, struct cached *record);

/* Returns a zeroed record of `size` bytes, with one reference. */
void *cached_create(size_t size) __attribute__((returns_nonnull));
void *cached_ref(struct cached *record);
/* Accepts NULL. */
void cached_release(struct cached *record);
size_t cached_bytes(const struct cached *record);
