/* Users' kernels that have hung the device. The list is plain data, so that it can lie in shared
 * memory that outlasts the process. One thread adds to it, and any may read it. */
#pragma once

#include <stdatomic.h>

#include "proto/base/error.h"
#include "shader/digest.h"

/* Beyond this many, the oldest are dropped. */
enum { DENYLIST_SIZE = 1024 };

/* A zeroed one is empty. */
struct denylist {
    atomic_size_t added;
    struct digest keys[DENYLIST_SIZE];
};

/* Both accept a NULL list, which stays empty. */
void denylist_add(struct denylist *denylist, const struct digest *key);
MUST_USE enum status denylist_check(const struct denylist *denylist, const struct digest *key,
                                    struct error *err);
