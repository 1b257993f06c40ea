/* The kernels in memory: pipelines that are built on workers, and evicted in LRU order. */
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
/* Makes the builds of users' kernels fail from now on, including those under way. */
void pipeline_cache_stop(struct pipeline_cache *cache);
/* Call this once every kernel is released and the loop is drained. Accepts NULL. */
void pipeline_cache_destroy(struct pipeline_cache *cache);

/* For any thread. Fails with STATUS_TOO_LARGE if a kernel's source is over the limit. */
MUST_USE enum status kernel_check_source_size(const struct settings *settings, uint64_t size,
                                              struct error *err);
/* For any thread. Returns the STATUS_FORBIDDEN of a token that may not compile kernels. */
MUST_USE enum status kernel_refuse_source(struct error *err);

/* For any thread. Hashes the source once, for kernel_ref. The key borrows from the source. */
struct hashed_key kernel_key(const struct plan_kernel *source);

/* How many kernels jobs may hold at once, since each takes host memory. */
uint64_t pipeline_cache_max_held(const struct pipeline_cache *cache);
/* Whether one more job could hold the kernel at no cost. */
bool kernel_is_paid_for(const struct pipeline_cache *cache, const struct plan_kernel *source,
                        struct hashed_key key);

/* How near a kernel is to running. A cold one is built, but needs a warm-up. */
enum kernel_stage { KERNEL_ABSENT, KERNEL_BUILDING, KERNEL_COLD, KERNEL_READY };
/* NULL is absent, and so is a kernel whose build has failed. */
enum kernel_stage kernel_stage(const struct kernel *kernel);
enum kernel_stage kernel_stage_of(const struct pipeline_cache *cache,
                                  const struct plan_kernel *source, struct hashed_key key);

/* Returns a reference, and starts a build unless the kernel is cached. Only a few builds run at
 * once. Among one principal's, the lowest `rank` goes first, so number a job's kernels from 0. The
 * first payer is charged until the last reference is released. */
struct kernel *kernel_ref(struct pipeline_cache *cache, const struct plan_kernel *source,
                          struct hashed_key key, const struct principal *principal,
                          struct account *payer, size_t rank);
/* Likewise for a user's kernel, whose key must identify its source. Unless `known` is NULL, it is
 * set to whether the kernel was cached. */
struct kernel *kernel_ref_user(struct pipeline_cache *cache, const struct module_source *source,
                               const struct digest *key, const struct principal *principal,
                               size_t rank, bool *known);
/* A build that has not begun is dropped with its last reference. Accepts NULL. */
void kernel_release(struct kernel *kernel);
/* Drops from memory the namespace's kernels that nobody holds. The disk keeps them. */
void pipeline_cache_forget_unused(struct pipeline_cache *cache, const char *namespace);

/* Returns STATUS_PENDING while the kernel is being built, and then the build's outcome. */
MUST_USE enum status kernel_await(struct kernel *kernel, struct waiter *waiter, struct error *err);
/* Valid once kernel_await has succeeded. */
const struct pipeline *kernel_pipeline(const struct kernel *kernel);
/* For any thread. Valid for a user's kernel once its build has ended, even in failure. */
const struct module *kernel_module(const struct kernel *kernel);
/* For any thread. Unlike its address, this number is never reused, and it is never 0. */
uint64_t kernel_serial(const struct kernel *kernel);

/* Whether the driver would still have to compile it at its next dispatch. */
bool kernel_needs_warm_up(const struct kernel *kernel);
void kernel_note_warm_up(struct kernel *kernel);

/* Adds a user's kernel that hung or lost the device to the denylist. */
void kernel_blame(const struct kernel *kernel);

struct cache_stats pipeline_cache_stats(const struct pipeline_cache *cache);
struct shaders *pipeline_cache_shaders(const struct pipeline_cache *cache);
