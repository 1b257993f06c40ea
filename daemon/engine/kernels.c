/* Tables of kernels by key, with the unused ones in order of last use. Users' kernels have a shelf
 * of their own, so that they can neither push the built-in ones out nor hold up their builds. */
#include "engine/kernels.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/heap.h"
#include "base/table.h"
#include "engine/hung.h"
#include "engine/kernel_build.h"

/* On each shelf. A pipeline takes from tens of kilobytes to, on a CPU device, about a megabyte. */
enum { MAX_KERNELS = 1024 };
#define MAX_BYTES (256 * MIB)

struct kernel {
    struct shelf *shelf;
    uint64_t serial;
    const void *key; /* Its prelude, or a user's digest. */
    size_t key_size;
    size_t holders; /* A build under way is one. */
    bool built;     /* Or failed. */
    struct wait_list waiters;
    TAILQ_ENTRY(kernel) unused_link;

    /* Until its build begins. */
    struct heap_node wanted_node;
    size_t rank;
    uint64_t wanted_ns;

    /* The worker's, until `built`. */
    struct task task;
    struct build build;
};

struct shelf {
    struct kernels *kernels;
    struct table by_key;
    TAILQ_HEAD(, kernel) unused;
    uint64_t unused_bytes;
    struct heap wanted;
    size_t building, max_building;
};

struct kernels {
    struct loop *loop;
    struct build_tools tools;
    struct shelf built_in, users;
    struct cache_stats stats;
    uint64_t last_serial;
    struct hung_kernels *hung;
    atomic_bool stopping;
};

static void start_builds(struct shelf *shelf);

static bool is_built_before(const struct heap_node *first, const struct heap_node *second)
{
    const struct kernel *a = CONTAINER_OF(first, struct kernel, wanted_node);
    const struct kernel *b = CONTAINER_OF(second, struct kernel, wanted_node);
    return a->rank != b->rank ? a->rank < b->rank : a->wanted_ns < b->wanted_ns;
}

static void free_kernel(struct kernel *kernel)
{
    build_free(&kernel->build, &kernel->shelf->kernels->tools);
    free(kernel);
}

static void forget(struct kernel *kernel)
{
    table_remove(&kernel->shelf->by_key, kernel->key, kernel->key_size);
}

static void take_from_unused(struct kernel *kernel)
{
    TAILQ_REMOVE(&kernel->shelf->unused, kernel, unused_link);
    kernel->shelf->unused_bytes -= build_bytes(&kernel->build);
}

static void evict(struct kernel *kernel)
{
    take_from_unused(kernel);
    forget(kernel);
    free_kernel(kernel);
}

static void evict_down_to(struct shelf *shelf, size_t count)
{
    for (struct kernel *kernel = TAILQ_FIRST(&shelf->unused), *next;
         kernel && (shelf->by_key.count > count || shelf->unused_bytes > MAX_BYTES);
         kernel = next) {
        next = TAILQ_NEXT(kernel, unused_link);
        evict(kernel);
    }
}

static void init_shelf(struct shelf *shelf, struct kernels *kernels, size_t max_building)
{
    *shelf = (struct shelf){
        .kernels = kernels, .wanted.before = is_built_before, .max_building = max_building};
    TAILQ_INIT(&shelf->unused);
}

static void free_shelf(struct shelf *shelf)
{
    evict_down_to(shelf, 0);
    assert(shelf->by_key.count == 0);
    table_free(&shelf->by_key);
    heap_free(&shelf->wanted);
}

enum status kernels_create(struct gpu *gpu, const struct engine_params *params,
                           struct kernels **out, struct error *err)
{
    struct text cache_dir = {0};
    if (params->state_dir)
        text_printf(&cache_dir, "%s/cache", params->state_dir);
    struct shaders *shaders = NULL;
    enum status status =
        shaders_open(params->state_dir ? alloc_checked_text(&cache_dir) : NULL, &shaders, err);
    text_free(&cache_dir);
    TRY(status);

    struct kernels *kernels = NEW(struct kernels);
    kernels->loop = params->loop;
    kernels->hung = params->hung;
    kernels->tools = (struct build_tools){gpu,
                                          shaders,
                                          {gpu_caps(gpu), params->limits.compile_seconds,
                                           params->limits.compile_bytes, &kernels->stopping}};
    init_shelf(&kernels->built_in, kernels, loop_spare_workers(params->loop));
    init_shelf(&kernels->users, kernels, LOOP_CHILD_WORKERS);
    *out = kernels;
    return STATUS_OK;
}

void kernels_stop(struct kernels *kernels)
{
    kernels->stopping = true;
}

void kernels_destroy(struct kernels *kernels)
{
    if (!kernels)
        return;
    free_shelf(&kernels->built_in);
    free_shelf(&kernels->users);
    shaders_close(kernels->tools.shaders);
    free(kernels);
}

static void run_build(struct task *task)
{
    struct kernel *kernel = CONTAINER_OF(task, struct kernel, task);
    const struct kernels *kernels = kernel->shelf->kernels;
    struct build *build = &kernel->build;
    if (build->user)
        build->status = hung_check(kernels->hung, kernel->key, &build->error);
    if (build->status == STATUS_OK)
        build_run(build, &kernels->tools);
}

static void finish_build(struct task *task)
{
    struct kernel *kernel = CONTAINER_OF(task, struct kernel, task);
    struct shelf *shelf = kernel->shelf;
    if (kernel->build.from_disk)
        shelf->kernels->stats.disk_hits++;
    else
        shelf->kernels->stats.misses++;

    /* The cause may pass, as a shortage of memory does, so the next job tries again. */
    if (kernel->build.status != STATUS_OK)
        forget(kernel);
    kernel->built = true;
    wait_list_wake(&kernel->waiters);
    shelf->building--;
    start_builds(shelf);
    kernel_release(kernel);
}

static void start_builds(struct shelf *shelf)
{
    for (struct heap_node *node;
         shelf->building < shelf->max_building && (node = heap_first(&shelf->wanted));) {
        heap_remove(&shelf->wanted, node);
        struct kernel *kernel = CONTAINER_OF(node, struct kernel, wanted_node);
        kernel->holders++;
        kernel->task = (struct task){.work = run_build, .done = finish_build};
        shelf->building++;
        loop_offload(shelf->kernels->loop, &kernel->task);
    }
}

/* Takes a new kernel whose key and build are filled in. */
static struct kernel *add_wanted(struct shelf *shelf, struct kernel *kernel, size_t rank)
{
    evict_down_to(shelf, MAX_KERNELS - 1);
    kernel->shelf = shelf;
    kernel->serial = ++shelf->kernels->last_serial;
    kernel->holders = 1;
    kernel->rank = rank;
    kernel->wanted_ns = clock_ns();
    TAILQ_INIT(&kernel->waiters);
    table_insert(&shelf->by_key, kernel->key, kernel->key_size, kernel);
    heap_push(&shelf->wanted, &kernel->wanted_node);
    start_builds(shelf);
    return kernel;
}

static struct kernel *hold_known(struct shelf *shelf, struct hashed_key key, size_t rank)
{
    struct kernel *kernel = table_find_hashed(&shelf->by_key, key);
    if (!kernel)
        return NULL;
    shelf->kernels->stats.hits++;
    if (kernel->holders++ == 0)
        take_from_unused(kernel);
    if (heap_holds(&kernel->wanted_node) && rank < kernel->rank) {
        kernel->rank = rank;
        heap_update(&shelf->wanted, &kernel->wanted_node);
    }
    return kernel;
}

struct hashed_key kernel_key(const struct plan_kernel *source)
{
    return source->built ? (struct hashed_key){0}
                         : table_hash(source->prelude, strlen(source->prelude));
}

struct kernel *kernel_hold(struct kernels *kernels, const struct plan_kernel *source,
                           struct hashed_key key, size_t rank)
{
    if (source->built) {
        source->built->holders++;
        return source->built;
    }
    struct kernel *kernel = hold_known(&kernels->built_in, key, rank);
    if (kernel)
        return kernel;
    kernel = NEW(struct kernel);
    build_init(&kernel->build, source);
    kernel->key = kernel->build.built_in.prelude;
    kernel->key_size = key.size;
    return add_wanted(&kernels->built_in, kernel, rank);
}

struct kernel *kernel_hold_user(struct kernels *kernels, const struct module_source *source,
                                const struct digest *key, size_t rank, bool *known)
{
    struct kernel *kernel = hold_known(&kernels->users, table_hash(key, sizeof *key), rank);
    if (known)
        *known = kernel != NULL;
    if (kernel)
        return kernel;
    kernel = NEW(struct kernel);
    build_init_user(&kernel->build, source);
    kernel->key = arena_copy(&kernel->build.arena, key, sizeof *key);
    kernel->key_size = sizeof *key;
    return add_wanted(&kernels->users, kernel, rank);
}

void kernel_release(struct kernel *kernel)
{
    if (!kernel || --kernel->holders > 0)
        return;
    struct shelf *shelf = kernel->shelf;
    if (!kernel->built) {
        heap_remove(&shelf->wanted, &kernel->wanted_node);
        forget(kernel);
    }
    if (kernel->built && kernel->build.status == STATUS_OK) {
        TAILQ_INSERT_TAIL(&shelf->unused, kernel, unused_link);
        shelf->unused_bytes += build_bytes(&kernel->build);
    } else {
        free_kernel(kernel);
    }
}

void kernels_forget_unused(struct kernels *kernels, const char *namespace)
{
    for (struct kernel *kernel = TAILQ_FIRST(&kernels->users.unused), *next; kernel;
         kernel = next) {
        next = TAILQ_NEXT(kernel, unused_link);
        if (strcmp(kernel->build.user->namespace, namespace) == 0)
            evict(kernel);
    }
}

enum status kernel_await(struct kernel *kernel, struct waiter *waiter, struct error *err)
{
    if (!kernel->built) {
        waiter_join(waiter, &kernel->waiters);
        return STATUS_PENDING;
    }
    if (kernel->build.status != STATUS_OK)
        *err = kernel->build.error;
    return kernel->build.status;
}

const struct pipeline *kernel_pipeline(const struct kernel *kernel)
{
    assert(kernel->built);
    return kernel->build.pipeline;
}

const struct module *kernel_module(const struct kernel *kernel)
{
    assert(kernel->built);
    return &kernel->build.module;
}

uint64_t kernel_serial(const struct kernel *kernel)
{
    return kernel->serial;
}

void kernels_blame(struct kernels *kernels, const struct pipeline *pipeline)
{
    size_t cursor = 0;
    for (const struct kernel *kernel; (kernel = table_next(&kernels->users.by_key, &cursor));)
        if (kernel->built && kernel->build.pipeline == pipeline)
            hung_add(kernels->hung, kernel->key);
}

struct cache_stats kernels_stats(const struct kernels *kernels)
{
    return kernels->stats;
}

struct shaders *kernels_shaders(const struct kernels *kernels)
{
    return kernels->tools.shaders;
}
