/* The kernels in memory: pipelines, built on workers and kept until they have long gone unused. */
#pragma once

#include "base/loop.h"
#include "base/waiter.h"
#include "engine/engine.h"
#include "gpu/pipeline.h"
#include "plan/plan.h"
#include "shader/shaders.h"

struct kernels;
struct kernel;

/* With a NULL state_dir, nothing is kept on disk. */
MUST_USE enum status kernels_create(struct gpu *gpu, struct loop *loop, const char *state_dir,
                                    struct kernels **out, struct error *err);
/* Once every kernel is released and the loop is drained. Accepts NULL. */
void kernels_destroy(struct kernels *kernels);

/* Has it built, unless it is there already. Only a few builds run at once, the lowest `rank` first:
 * give a job's kernels 0, 1, 2 and so on, and one that needs hundreds holds up nobody else. */
struct kernel *kernel_hold(struct kernels *kernels, const struct plan_kernel *source, size_t rank);
/* A build that has not begun is dropped with its last holder. */
void kernel_release(struct kernel *kernel);

/* STATUS_PENDING while it is being built. */
MUST_USE enum status kernel_await(struct kernel *kernel, struct waiter *waiter, struct error *err);
/* After kernel_await has succeeded. */
const struct pipeline *kernel_pipeline(const struct kernel *kernel);

struct cache_stats kernels_stats(const struct kernels *kernels);
struct shaders *kernels_shaders(const struct kernels *kernels);
