/* The kernels in memory: pipelines, built on workers and kept until they have long gone unused. */
#pragma once

#include "base/async/loop.h"
#include "base/async/principal.h"
#include "base/config/config.h"
#include "engine/memory/account.h"
#include "engine/types/stats.h"
#include "gpu/pipeline.h"
#include "plan/ir/plan.h"
#include "shader/module.h"

struct denylist;
struct pipeline_cache;
struct kernel;

/* The denylist is borrowed, and may be NULL. */
MUST_USE enum status pipeline_cache_create(struct gpu *gpu, struct loop *loop,
                                           const struct settings *settings,
                                           struct denylist *denylist, struct pipeline_cache **out,
                                           struct error *err);
/* Has the builds of users' kernels fail from now on, those under way included. */
void pipeline_cache_stop(struct pipeline_cache *cache);
/* Once every kernel is released and the loop is drained. Accepts NULL. */
void pipeline_cache_destroy(struct pipeline_cache *cache);

/* For any thread. Fails with STATUS_TOO_LARGE if a kernel's source is over the limit. */
MUST_USE enum status kernel_check_source_size(const struct settings *settings, uint64_t size,
                                              struct error *err);
/* For any thread. Returns the STATUS_FORBIDDEN of a token that may not compile kernels. */
MUST_USE enum status kernel_refuse_source(struct error *err);

/* From any thread. It takes longer than kernel_ref, and lasts as long as the source. */
struct hashed_key kernel_key(const struct plan_kernel *source);

/* How many kernels jobs may hold at once, since each takes host memory. */
uint64_t pipeline_cache_max_held(const struct pipeline_cache *cache);
/* Whether one more job could hold the kernel at no cost. */
bool kernel_is_paid_for(const struct pipeline_cache *cache, const struct plan_kernel *source,
                        struct hashed_key key);

struct kernel_user {
    const struct principal *principal; /* Whose turn its build takes. */
    struct account *account; /* The first holder's pays RESOURCE_PIPELINES until the last goes. */
};

/* Has it built, unless it is there already. Only a few builds run at once, and of one principal's,
 * the lowest `rank` first: give a job's kernels 0, 1, 2 and so on. */
struct kernel *kernel_ref(struct pipeline_cache *cache, const struct plan_kernel *source,
                          struct hashed_key key, const struct kernel_user *user, size_t rank);
/* The same for a user's kernel. Equal keys stand for equal sources. Unless `known` is NULL, it is
 * told whether the kernel was here already. */
struct kernel *kernel_ref_user(struct pipeline_cache *cache, const struct module_source *source,
                               const struct digest *key, const struct principal *principal,
                               size_t rank, bool *known);
/* A build that has not begun is dropped with its last holder. Accepts NULL. */
void kernel_release(struct kernel *kernel);
/* Drops from memory the namespace's kernels that nobody holds. The disk keeps them. */
void pipeline_cache_forget_unused(struct pipeline_cache *cache, const char *namespace);

/* STATUS_PENDING while it is being built. */
MUST_USE enum status kernel_await(struct kernel *kernel, struct waiter *waiter, struct error *err);
/* After kernel_await has succeeded. */
const struct pipeline *kernel_pipeline(const struct kernel *kernel);
/* Of a user's kernel, once its build has ended either way. Any thread may read it. */
const struct module *kernel_module(const struct kernel *kernel);
/* Never 0, and never another kernel's, as its address may be. Any thread may read it. */
uint64_t kernel_serial(const struct kernel *kernel);

/* Whether the driver would still have to compile it at its next dispatch. */
bool kernel_needs_warm_up(const struct kernel *kernel);
void kernel_note_warm_up(struct kernel *kernel);

/* Notes that a user's kernel has cost the daemon its device, so that it is not built again. */
void kernel_blame(const struct kernel *kernel);

struct cache_stats pipeline_cache_stats(const struct pipeline_cache *cache);
struct shaders *pipeline_cache_shaders(const struct pipeline_cache *cache);
