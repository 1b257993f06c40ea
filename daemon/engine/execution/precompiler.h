/* Builds a plan's kernels before any job needs them. A build is dropped with its last reference, so
 * this holds the references until the builds end. For the loop thread. */
#pragma once

#include "base/async/timer.h"
#include "engine/execution/plan_cache.h"
#include "engine/kernels/pipeline_cache.h"

struct precompiler {
    struct pipeline_cache *cache;
    TAILQ_HEAD(, precompile) builds;
    size_t count;
    struct timer sweep;
};

/* It must not move afterwards. */
void precompiler_init(struct precompiler *precompiler, struct loop *loop,
                      struct pipeline_cache *cache);
/* Drops the builds that have not begun. */
void precompiler_free(struct precompiler *precompiler);

/* It is only a head start, so it does nothing if many kernels are being built already. */
void precompiler_add(struct precompiler *precompiler, const struct shared_plan *shared,
                     const struct principal *principal, struct account *account);
