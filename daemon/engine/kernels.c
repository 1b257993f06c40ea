/* A table of kernels by prelude, with the unused ones in order of last use. */
#include "engine/kernels.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/heap.h"
#include "base/log.h"
#include "base/table.h"

/* A pipeline takes from tens of kilobytes to, on a CPU device, about a megabyte. */
enum { MAX_KERNELS = 1024 };

struct kernel {
    struct kernels *kernels;
    struct arena arena;
    struct plan_kernel source;
    size_t holders; /* A build under way is one. */
    bool built;     /* Or failed. */
    struct wait_list waiters;
    TAILQ_ENTRY(kernel) unused_link;

    /* Until its build begins. */
    struct heap_node wanted_node;
    size_t rank;
    uint64_t wanted_ns;

    /* The worker's, until `built`. */
    struct task build;
    struct pipeline *pipeline; /* NULL if the build failed. */
    struct error error;
    bool from_disk;
};

struct kernels {
    struct gpu *gpu;
    struct loop *loop;
    struct shaders *shaders;
    struct table by_prelude;
    TAILQ_HEAD(, kernel) unused;
    struct heap wanted;
    size_t building, max_building;
    struct cache_stats stats;
};

static void start_builds(struct kernels *kernels);

static bool is_built_before(const struct heap_node *first, const struct heap_node *second)
{
    const struct kernel *a = CONTAINER_OF(first, struct kernel, wanted_node);
    const struct kernel *b = CONTAINER_OF(second, struct kernel, wanted_node);
    return a->rank != b->rank ? a->rank < b->rank : a->wanted_ns < b->wanted_ns;
}

static void free_kernel(struct kernel *kernel)
{
    pipeline_destroy(kernel->kernels->gpu, kernel->pipeline);
    arena_free(&kernel->arena);
    free(kernel);
}

static void forget(struct kernel *kernel)
{
    table_remove(&kernel->kernels->by_prelude, kernel->source.prelude,
                 strlen(kernel->source.prelude));
}

static void evict_down_to(struct kernels *kernels, size_t count)
{
    for (struct kernel *kernel = TAILQ_FIRST(&kernels->unused), *next;
         kernel && kernels->by_prelude.count > count; kernel = next) {
        next = TAILQ_NEXT(kernel, unused_link);
        TAILQ_REMOVE(&kernels->unused, kernel, unused_link);
        forget(kernel);
        free_kernel(kernel);
    }
}

enum status kernels_create(struct gpu *gpu, struct loop *loop, const char *state_dir,
                           struct kernels **out, struct error *err)
{
    struct text cache_dir = {0};
    if (state_dir)
        text_printf(&cache_dir, "%s/cache", state_dir);
    struct shaders *shaders = NULL;
    enum status status =
        shaders_open(state_dir ? alloc_checked_text(&cache_dir) : NULL, &shaders, err);
    text_free(&cache_dir);
    TRY(status);

    struct kernels *kernels = NEW(struct kernels);
    *kernels = (struct kernels){.gpu = gpu,
                                .loop = loop,
                                .shaders = shaders,
                                .wanted.before = is_built_before,
                                .max_building = loop_spare_workers(loop)};
    TAILQ_INIT(&kernels->unused);
    *out = kernels;
    return STATUS_OK;
}

void kernels_destroy(struct kernels *kernels)
{
    if (!kernels)
        return;
    evict_down_to(kernels, 0);
    assert(kernels->by_prelude.count == 0);
    table_free(&kernels->by_prelude);
    heap_free(&kernels->wanted);
    shaders_close(kernels->shaders);
    free(kernels);
}

static void build(struct task *task)
{
    struct kernel *kernel = CONTAINER_OF(task, struct kernel, build);
    const struct plan_kernel *source = &kernel->source;
    uint64_t start_ns = clock_ns();

    struct blob spirv = {0};
    enum status status = shaders_get(kernel->kernels->shaders, source->file, source->prelude,
                                     &spirv, &kernel->from_disk, &kernel->error);
    if (status == STATUS_OK) {
        const struct pipeline_params params = {.name = source->name,
                                               .spirv = spirv.bytes,
                                               .spirv_bytes = spirv.size,
                                               .threads = source->threads};
        status = pipeline_create(kernel->kernels->gpu, &params, &kernel->pipeline, &kernel->error);
    }
    free(spirv.bytes);

    if (status == STATUS_OK)
        log_write(LOG_DEBUG, "built %s from %s in %.0f ms", source->name,
                  kernel->from_disk ? "the disk cache" : "source", ns_to_ms(clock_ns() - start_ns));
    else
        log_write(LOG_ERROR, "%s", kernel->error.detail);
}

static void finish_build(struct task *task)
{
    struct kernel *kernel = CONTAINER_OF(task, struct kernel, build);
    if (kernel->from_disk)
        kernel->kernels->stats.disk_hits++;
    else
        kernel->kernels->stats.misses++;

    /* The cause may pass, as a shortage of memory does, so the next job tries again. */
    if (!kernel->pipeline)
        forget(kernel);
    kernel->built = true;
    wait_list_wake(&kernel->waiters);
    kernel->kernels->building--;
    start_builds(kernel->kernels);
    kernel_release(kernel);
}

static void start_builds(struct kernels *kernels)
{
    for (struct heap_node *node;
         kernels->building < kernels->max_building && (node = heap_first(&kernels->wanted));) {
        heap_remove(&kernels->wanted, node);
        struct kernel *kernel = CONTAINER_OF(node, struct kernel, wanted_node);
        kernel->holders++;
        kernel->build = (struct task){.work = build, .done = finish_build};
        kernels->building++;
        loop_offload(kernels->loop, &kernel->build);
    }
}

static struct kernel *add_wanted(struct kernels *kernels, const struct plan_kernel *source,
                                 size_t rank)
{
    evict_down_to(kernels, MAX_KERNELS - 1);

    struct kernel *kernel = NEW(struct kernel);
    kernel->kernels = kernels;
    kernel->source = *source;
    kernel->source.name = arena_string(&kernel->arena, source->name);
    kernel->source.prelude = arena_string(&kernel->arena, source->prelude);
    kernel->holders = 1;
    kernel->rank = rank;
    kernel->wanted_ns = clock_ns();
    TAILQ_INIT(&kernel->waiters);
    table_insert(&kernels->by_prelude, kernel->source.prelude, strlen(source->prelude), kernel);
    heap_push(&kernels->wanted, &kernel->wanted_node);
    start_builds(kernels);
    return kernel;
}

struct kernel *kernel_hold(struct kernels *kernels, const struct plan_kernel *source, size_t rank)
{
    struct kernel *kernel =
        table_find(&kernels->by_prelude, source->prelude, strlen(source->prelude));
    if (!kernel)
        return add_wanted(kernels, source, rank);

    kernels->stats.hits++;
    if (kernel->holders++ == 0)
        TAILQ_REMOVE(&kernels->unused, kernel, unused_link);
    if (heap_holds(&kernel->wanted_node) && rank < kernel->rank) {
        kernel->rank = rank;
        heap_update(&kernels->wanted, &kernel->wanted_node);
    }
    return kernel;
}

void kernel_release(struct kernel *kernel)
{
    if (--kernel->holders > 0)
        return;
    if (!kernel->built) {
        heap_remove(&kernel->kernels->wanted, &kernel->wanted_node);
        forget(kernel);
    }
    if (kernel->pipeline)
        TAILQ_INSERT_TAIL(&kernel->kernels->unused, kernel, unused_link);
    else
        free_kernel(kernel);
}

enum status kernel_await(struct kernel *kernel, struct waiter *waiter, struct error *err)
{
    if (!kernel->built) {
        waiter_join(waiter, &kernel->waiters);
        return STATUS_PENDING;
    }
    if (kernel->pipeline)
        return STATUS_OK;
    *err = kernel->error;
    return err->status;
}

const struct pipeline *kernel_pipeline(const struct kernel *kernel)
{
    assert(kernel->built);
    return kernel->pipeline;
}

struct cache_stats kernels_stats(const struct kernels *kernels)
{
    return kernels->stats;
}

struct shaders *kernels_shaders(const struct kernels *kernels)
{
    return kernels->shaders;
}
