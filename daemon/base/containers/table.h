/* A hash table from byte strings to pointers. A zeroed one is empty. Keys are hashed with a
 * secret seed, so clients cannot choose names that collide. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct table {
    struct table_slot *slots;
    size_t capacity;
    size_t count;
};

/* A key with its hash, which is valid for every table. It saves hashing a long key repeatedly. */
struct hashed_key {
    const void *bytes; /* Borrowed. */
    size_t size;
    uint64_t hash;
};

struct hashed_key table_hash(const void *key, size_t key_size);
void *table_find_hashed(const struct table *table, struct hashed_key key);

void *table_find(const struct table *table, const void *key, size_t key_size);
/* The key must be absent, and is borrowed until it is removed. The value is not NULL. */
void table_insert(struct table *table, const void *key, size_t key_size, void *value);
/* Returns the value that the key had, or NULL. */
void *table_remove(struct table *table, const void *key, size_t key_size);
/* Iterates from a cursor that starts at 0, and returns NULL at the end. The table must not
 * change. */
void *table_next(const struct table *table, size_t *cursor);
void table_free(struct table *table);
