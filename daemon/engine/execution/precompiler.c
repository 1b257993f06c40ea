/* Keeps a list of the kernels that are being built, and releases each when its build ends. */
#include "engine/execution/precompiler.h"

#include <stdlib.h>

#include "base/system/alloc.h"

/* Few enough to leave jobs most of the kernels that they may hold. */
enum { MAX_BUILDS = 128 };

struct precompile {
    struct precompiler *precompiler;
    struct kernel *kernel;
    struct waiter waiter;
    TAILQ_ENTRY(precompile) link;
};

static void on_built(struct waiter *waiter)
{
    timer_set(&CONTAINER_OF(waiter, struct precompile, waiter)->precompiler->sweep, 0);
}

static void release_builds(struct precompiler *precompiler, bool unfinished_too)
{
    for (struct precompile *build = TAILQ_FIRST(&precompiler->builds), *next; build; build = next) {
        next = TAILQ_NEXT(build, link);
        struct error ignored;
        if (!unfinished_too &&
            kernel_await(build->kernel, &build->waiter, &ignored) == STATUS_PENDING)
            continue;
        waiter_leave(&build->waiter);
        kernel_release(build->kernel);
        TAILQ_REMOVE(&precompiler->builds, build, link);
        precompiler->count--;
        free(build);
    }
}

static void sweep(struct timer *timer)
{
    release_builds(CONTAINER_OF(timer, struct precompiler, sweep), false);
}

void precompiler_init(struct precompiler *precompiler, struct loop *loop,
                      struct pipeline_cache *cache)
{
    *precompiler = (struct precompiler){.cache = cache};
    TAILQ_INIT(&precompiler->builds);
    timer_init(&precompiler->sweep, loop, sweep);
}

void precompiler_free(struct precompiler *precompiler)
{
    release_builds(precompiler, true);
    timer_free(&precompiler->sweep);
}

void precompiler_add(struct precompiler *precompiler, const struct shared_plan *shared,
                     const struct principal *principal, struct account *account)
{
    uint64_t limit = pipeline_cache_max_held(precompiler->cache) / 2;
    for (size_t i = 0; i < shared->plan.kernels.count && precompiler->count < MAX_BUILDS &&
                       account_has_room(account, RESOURCE_PIPELINES, 1, limit);
         i++) {
        if (kernel_stage_of(precompiler->cache, &shared->plan.kernels.items[i],
                            shared->kernel_keys[i]) != KERNEL_ABSENT)
            continue;
        struct precompile *build = NEW(struct precompile);
        *build = (struct precompile){
            .precompiler = precompiler,
            .kernel = kernel_ref(precompiler->cache, &shared->plan.kernels.items[i],
                                 shared->kernel_keys[i], principal, account, i),
            .waiter.wake = on_built};
        TAILQ_INSERT_TAIL(&precompiler->builds, build, link);
        precompiler->count++;
    }
    timer_set(&precompiler->sweep, 0);
}
