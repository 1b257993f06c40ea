/* Users' kernels that have hung the device. The list is plain data, so that it can lie in memory
 * that outlasts the process. One thread adds to it, and any may look. */
#pragma once

#include <stdatomic.h>

#include "proto/base/error.h"
#include "shader/digest.h"

/* Beyond this many, the oldest are forgiven. */
enum { HUNG_KEPT = 1024 };

/* A zeroed one is empty. */
struct hung_kernels {
    atomic_size_t added;
    struct digest keys[HUNG_KEPT];
};

/* Both accept a NULL list, which stays empty. */
void hung_add(struct hung_kernels *hung, const struct digest *key);
MUST_USE enum status hung_check(const struct hung_kernels *hung, const struct digest *key,
                                struct error *err);
