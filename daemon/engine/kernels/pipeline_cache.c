/* Tables of kernels by key, with the unused ones in order of last use. Users' kernels have a shelf
 * of their own, so that they can neither push the built-in ones out nor hold up their builds. */
#include "engine/kernels/pipeline_cache.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/async/task_queue.h"
#include "base/containers/table.h"
#include "base/system/alloc.h"
#include "engine/kernels/denylist.h"
#include "engine/kernels/pipeline_build.h"

/* What each shelf keeps of kernels that nobody holds. */
enum { MAX_KERNELS = 1024 };
#define MAX_BYTES (256 * MIB)

/* For the pipelines that accepted jobs hold. */
#define MAX_HELD_BYTES (1024 * MIB)

/* Children that one namespace may have compiling at once. */
enum { CHILD_WIDTH = 3 };

struct kernel {
    struct shelf *shelf;
    uint64_t serial;
    const void *key; /* Its prelude, or a user's digest. */
    size_t key_size;
    size_t refcount;
    struct account *payer; /* That it counts against while it is held, or NULL. */
    bool built;            /* Or failed. */
    bool warm;
    struct wait_list waiters;
    TAILQ_ENTRY(kernel) unused_link;

    /* The worker's, until `built`. */
    struct queued_task task;
    struct build build;
};

struct shelf {
    struct pipeline_cache *kernels;
    struct table by_key;
    TAILQ_HEAD(, kernel) unused;
    uint64_t unused_bytes;
    struct task_queue builds;
};

struct pipeline_cache {
    struct build_tools tools;
    struct shelf built_in, users;
    struct cache_stats stats;
    uint64_t last_serial;
    struct denylist *denylist;
    atomic_bool stopping;
};

/* lavapipe keeps a compiler's state for each pipeline, where a GPU's driver keeps only the code. */
static uint64_t pipeline_bytes(const struct pipeline_cache *kernels)
{
    return kernels->tools.limits.caps->type == DEVICE_CPU ? 768 * KIB : 64 * KIB;
}

uint64_t pipeline_cache_max_held(const struct pipeline_cache *kernels)
{
    return MAX_HELD_BYTES / pipeline_bytes(kernels);
}

static uint64_t host_bytes(const struct kernel *kernel)
{
    return build_bytes(&kernel->build) + pipeline_bytes(kernel->shelf->kernels);
}

static void set_payer(struct kernel *kernel, struct account *payer)
{
    if (kernel->payer)
        kernel->payer->used[RESOURCE_PIPELINES]--;
    kernel->payer = payer;
    if (payer)
        payer->used[RESOURCE_PIPELINES]++;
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
    kernel->shelf->unused_bytes -= host_bytes(kernel);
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

static void init_shelf(struct shelf *shelf, struct pipeline_cache *kernels, struct loop *loop,
                       size_t width)
{
    *shelf = (struct shelf){.kernels = kernels};
    task_queue_init(&shelf->builds, loop, width);
    TAILQ_INIT(&shelf->unused);
}

static void free_shelf(struct shelf *shelf)
{
    evict_down_to(shelf, 0);
    assert(shelf->by_key.count == 0);
    table_free(&shelf->by_key);
    task_queue_free(&shelf->builds);
}

enum status pipeline_cache_create(struct gpu *gpu, const struct engine_params *params,
                                  struct pipeline_cache **out, struct error *err)
{
    struct text cache_dir = {0};
    if (params->state_dir)
        text_printf(&cache_dir, "%s/cache", params->state_dir);
    struct shaders *shaders = NULL;
    enum status status =
        shaders_open(params->state_dir ? alloc_checked_text(&cache_dir) : NULL, &shaders, err);
    text_free(&cache_dir);
    TRY(status);

    struct pipeline_cache *kernels = NEW(struct pipeline_cache);
    kernels->denylist = params->denylist;
    kernels->tools = (struct build_tools){gpu,
                                          shaders,
                                          {gpu_caps(gpu), params->limits.compile_seconds,
                                           params->limits.compile_bytes, &kernels->stopping}};
    init_shelf(&kernels->built_in, kernels, params->loop, task_queue_cpu_width());
    init_shelf(&kernels->users, kernels, params->loop, CHILD_WIDTH);
    *out = kernels;
    return STATUS_OK;
}

void pipeline_cache_stop(struct pipeline_cache *kernels)
{
    kernels->stopping = true;
}

void pipeline_cache_destroy(struct pipeline_cache *kernels)
{
    if (!kernels)
        return;
    free_shelf(&kernels->built_in);
    free_shelf(&kernels->users);
    shaders_close(kernels->tools.shaders);
    free(kernels);
}

static void execution_build(struct queued_task *task)
{
    struct kernel *kernel = CONTAINER_OF(task, struct kernel, task);
    const struct pipeline_cache *kernels = kernel->shelf->kernels;
    struct build *build = &kernel->build;
    if (build->user)
        build->status = denylist_check(kernels->denylist, kernel->key, &build->error);
    if (build->status == STATUS_OK)
        build_execution(build, &kernels->tools);
}

/* Keeps or frees a kernel that nobody holds, and whose build has ended. */
static void shelve(struct kernel *kernel)
{
    struct shelf *shelf = kernel->shelf;
    if (kernel->build.status != STATUS_OK) {
        free_kernel(kernel);
        return;
    }
    TAILQ_INSERT_TAIL(&shelf->unused, kernel, unused_link);
    shelf->unused_bytes += host_bytes(kernel);
    evict_down_to(shelf, SIZE_MAX);
}

static void finish_build(struct queued_task *task)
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
    if (kernel->refcount == 0)
        shelve(kernel);
}

/* Takes a new kernel whose key and build are filled in. */
static struct kernel *add_wanted(struct shelf *shelf, struct kernel *kernel,
                                 const struct principal *principal, size_t rank)
{
    evict_down_to(shelf, MAX_KERNELS - 1);
    kernel->shelf = shelf;
    kernel->serial = ++shelf->kernels->last_serial;
    kernel->refcount = 1;
    kernel->task = (struct queued_task){.work = execution_build, .done = finish_build};
    TAILQ_INIT(&kernel->waiters);
    table_insert(&shelf->by_key, kernel->key, kernel->key_size, kernel);
    task_queue_add(&shelf->builds, &kernel->task, principal, rank);
    return kernel;
}

static struct kernel *hold_known(struct shelf *shelf, struct hashed_key key,
                                 const struct principal *principal, size_t rank)
{
    struct kernel *kernel = table_find_hashed(&shelf->by_key, key);
    if (!kernel)
        return NULL;
    shelf->kernels->stats.hits++;
    if (kernel->refcount++ == 0 && kernel->built)
        take_from_unused(kernel);
    task_queue_promote(&kernel->task, principal, rank);
    return kernel;
}

struct hashed_key kernel_key(const struct plan_kernel *source)
{
    return source->built ? (struct hashed_key){0}
                         : table_hash(source->prelude, strlen(source->prelude));
}

bool kernel_is_paid_for(const struct pipeline_cache *kernels, const struct plan_kernel *source,
                        struct hashed_key key)
{
    const struct kernel *kernel =
        source->built ? source->built : table_find_hashed(&kernels->built_in.by_key, key);
    return kernel && kernel->payer;
}

struct kernel *kernel_ref(struct pipeline_cache *kernels, const struct plan_kernel *source,
                          struct hashed_key key, const struct kernel_user *user, size_t rank)
{
    struct kernel *kernel = source->built;
    if (kernel)
        kernel->refcount++;
    else
        kernel = hold_known(&kernels->built_in, key, user->principal, rank);
    if (!kernel) {
        kernel = NEW(struct kernel);
        build_init(&kernel->build, source);
        kernel->key = kernel->build.built_in.prelude;
        kernel->key_size = key.size;
        add_wanted(&kernels->built_in, kernel, user->principal, rank);
    }
    if (!kernel->payer)
        set_payer(kernel, user->account);
    return kernel;
}

struct kernel *kernel_ref_user(struct pipeline_cache *kernels, const struct module_source *source,
                               const struct digest *key, const struct principal *principal,
                               size_t rank, bool *known)
{
    struct kernel *kernel =
        hold_known(&kernels->users, table_hash(key, sizeof *key), principal, rank);
    if (known)
        *known = kernel != NULL;
    if (kernel)
        return kernel;
    kernel = NEW(struct kernel);
    build_init_user(&kernel->build, source);
    kernel->key = arena_copy(&kernel->build.arena, key, sizeof *key);
    kernel->key_size = sizeof *key;
    return add_wanted(&kernels->users, kernel, principal, rank);
}

void kernel_release(struct kernel *kernel)
{
    if (!kernel || --kernel->refcount > 0)
        return;
    set_payer(kernel, NULL);
    if (kernel->built) {
        shelve(kernel);
    } else if (task_queue_withdraw(&kernel->task)) {
        forget(kernel);
        free_kernel(kernel);
    }
}

void pipeline_cache_forget_unused(struct pipeline_cache *kernels, const char *namespace)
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

bool kernel_needs_warm_up(const struct kernel *kernel)
{
    return !kernel->warm && kernel->shelf->kernels->tools.limits.caps->type == DEVICE_CPU;
}

void kernel_note_warm_up(struct kernel *kernel)
{
    kernel->warm = true;
}

uint64_t kernel_serial(const struct kernel *kernel)
{
    return kernel->serial;
}

void kernel_blame(const struct kernel *kernel)
{
    assert(kernel->build.user);
    denylist_add(kernel->shelf->kernels->denylist, kernel->key);
}

struct cache_stats pipeline_cache_stats(const struct pipeline_cache *kernels)
{
    return kernels->stats;
}

struct shaders *pipeline_cache_shaders(const struct pipeline_cache *kernels)
{
    return kernels->tools.shaders;
}
