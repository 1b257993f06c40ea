/* An LRU cache of blobs in a folder of bounded size. Any thread may use it, and processes may share
 * one. It never fails its caller: an entry that cannot be read is a miss, and one that cannot be
 * written is left out. */
#pragma once

#include "base/system/blob.h"
#include "proto/base/error.h"
#include "shader/digest.h"

struct disk_cache;

/* Creates the folder and its parents. */
MUST_USE enum status disk_cache_open(const char *path, uint64_t max_bytes, struct disk_cache **out,
                                     struct error *err);
/* Accepts NULL. */
void disk_cache_close(struct disk_cache *cache);

bool disk_cache_get(struct disk_cache *cache, const struct digest *key, struct blob *out);
/* Makes room by evicting the least recently used entries. */
void disk_cache_put(struct disk_cache *cache, const struct digest *key, struct blob blob);
