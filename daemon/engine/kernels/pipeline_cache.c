/* Tables of kernels by key, with the unused ones in LRU order. Built-in and users' kernels are
 * separate groups, so that users' can neither evict the built-in ones nor delay their builds. */
#include "engine/kernels/pipeline_cache.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/async/task_queue.h"
#include "base/containers/table.h"
#include "base/system/alloc.h"
#include "engine/kernels/denylist.h"
#include "engine/kernels/pipeline_build.h"

/* Each group evicts unused kernels beyond these limits. */
enum { MAX_KERNELS = 1024 };
#define MAX_BYTES (256 * MIB)

/* The host memory for the pipelines that accepted jobs hold. */
#define MAX_HELD_BYTES (1024 * MIB)

/* How many compiler processes one namespace may have running at once. */
enum { CHILD_WIDTH = 3 };

struct kernel {
    struct kernel_group *group;
    uint64_t serial;
    const void *key; /* Its prelude, or a user's digest. */
    size_t key_size;
    size_t refcount;
    struct account *payer; /* The account that it counts against while in use, or NULL. */
    bool built;            /* The build has ended, perhaps in failure. */
    bool warm;
    struct wait_list waiters;
    TAILQ_ENTRY(kernel) unused_link;

    /* Owned by the worker until `built` is set. */
    struct queued_task task;
    struct kernel_build build;
};

struct kernel_group {
    struct pipeline_cache *cache;
    struct table by_key;
    TAILQ_HEAD(, kernel) unused;
    uint64_t unused_bytes;
    struct task_queue builds;
};

struct pipeline_cache {
    struct build_tools tools;
    struct kernel_group built_in, users;
    struct cache_stats stats;
    uint64_t last_serial;
    struct denylist *denylist;
    atomic_bool stopping;
};

/* lavapipe keeps a compiler's state for each pipeline, where a GPU's driver keeps only the code. */
static uint64_t pipeline_bytes(const struct pipeline_cache *cache)
{
    return cache->tools.limits.caps->type == DEVICE_CPU ? 768 * KIB : 64 * KIB;
}

uint64_t pipeline_cache_max_held(const struct pipeline_cache *cache)
{
    return MAX_HELD_BYTES / pipeline_bytes(cache);
}

static uint64_t host_bytes(const struct kernel *kernel)
{
    return kernel->build.arena.bytes + kernel->build.module.arena.bytes +
           pipeline_bytes(kernel->group->cache);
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
    pipeline_destroy(kernel->group->cache->tools.gpu, kernel->build.pipeline);
    module_free(&kernel->build.module);
    arena_free(&kernel->build.arena);
    free(kernel);
}

static void remove_from_table(struct kernel *kernel)
{
    table_remove(&kernel->group->by_key, kernel->key, kernel->key_size);
}

static void take_from_unused(struct kernel *kernel)
{
    TAILQ_REMOVE(&kernel->group->unused, kernel, unused_link);
    kernel->group->unused_bytes -= host_bytes(kernel);
}

static void evict(struct kernel *kernel)
{
    take_from_unused(kernel);
    remove_from_table(kernel);
    free_kernel(kernel);
}

static void evict_down_to(struct kernel_group *group, size_t count)
{
    for (struct kernel *kernel = TAILQ_FIRST(&group->unused), *next;
         kernel && (group->by_key.count > count || group->unused_bytes > MAX_BYTES);
         kernel = next) {
        next = TAILQ_NEXT(kernel, unused_link);
        evict(kernel);
    }
}

static void init_group(struct kernel_group *group, struct pipeline_cache *cache, struct loop *loop,
                       size_t width)
{
    *group = (struct kernel_group){.cache = cache};
    task_queue_init(&group->builds, loop, width);
    TAILQ_INIT(&group->unused);
}

static void free_group(struct kernel_group *group)
{
    evict_down_to(group, 0);
    assert(group->by_key.count == 0);
    table_free(&group->by_key);
    task_queue_free(&group->builds);
}

enum status pipeline_cache_create(struct gpu *gpu, struct loop *loop,
                                  const struct settings *settings, struct denylist *denylist,
                                  struct pipeline_cache **out, struct error *err)
{
    struct text cache_dir = {0};
    if (settings->state_dir)
        text_printf(&cache_dir, "%s/cache", settings->state_dir);
    struct shaders *shaders = NULL;
    enum status status =
        shaders_open(settings->state_dir ? alloc_checked_text(&cache_dir) : NULL, &shaders, err);
    text_free(&cache_dir);
    TRY(status);

    const char *const secrets[] = {settings->token_file, settings->tls_key, settings->config,
                                   settings->state_dir};
    for (size_t i = 0; i < COUNT_OF(secrets); i++)
        shaders_add_secret(shaders, secrets[i]);

    struct pipeline_cache *cache = NEW(struct pipeline_cache);
    const struct module_limits limits = {gpu_caps(gpu), settings->compile_timeout,
                                         settings->compile_memory, &cache->stopping};
    cache->tools = (struct build_tools){gpu, shaders, limits};
    cache->denylist = denylist;
    init_group(&cache->built_in, cache, loop, task_queue_cpu_width());
    init_group(&cache->users, cache, loop, CHILD_WIDTH);
    *out = cache;
    return STATUS_OK;
}

void pipeline_cache_stop(struct pipeline_cache *cache)
{
    cache->stopping = true;
}

void pipeline_cache_destroy(struct pipeline_cache *cache)
{
    if (!cache)
        return;
    free_group(&cache->built_in);
    free_group(&cache->users);
    shaders_close(cache->tools.shaders);
    free(cache);
}

static void run_build(struct queued_task *task)
{
    struct kernel *kernel = CONTAINER_OF(task, struct kernel, task);
    const struct pipeline_cache *cache = kernel->group->cache;
    struct kernel_build *build = &kernel->build;
    if (build->user)
        build->status = denylist_check(cache->denylist, kernel->key, &build->error);
    if (build->status == STATUS_OK)
        build_run(build, &cache->tools);
}

/* Keeps or frees a kernel that nobody holds, and whose build has ended. */
static void keep_or_free(struct kernel *kernel)
{
    struct kernel_group *group = kernel->group;
    if (kernel->build.status != STATUS_OK) {
        free_kernel(kernel);
        return;
    }
    TAILQ_INSERT_TAIL(&group->unused, kernel, unused_link);
    group->unused_bytes += host_bytes(kernel);
    evict_down_to(group, SIZE_MAX);
}

static void finish_build(struct queued_task *task)
{
    struct kernel *kernel = CONTAINER_OF(task, struct kernel, task);
    struct kernel_group *group = kernel->group;
    if (kernel->build.from_disk)
        group->cache->stats.disk_hits++;
    else
        group->cache->stats.misses++;

    /* The cause may be temporary, such as a shortage of memory, so the next job tries again. */
    if (kernel->build.status != STATUS_OK)
        remove_from_table(kernel);
    kernel->built = true;
    wait_list_wake(&kernel->waiters);
    if (kernel->refcount == 0)
        keep_or_free(kernel);
}

/* Takes a new kernel whose key and build are filled in. */
static struct kernel *start_build(struct kernel_group *group, struct kernel *kernel,
                                  const struct principal *principal, size_t rank)
{
    evict_down_to(group, MAX_KERNELS - 1);
    kernel->group = group;
    kernel->serial = ++group->cache->last_serial;
    kernel->refcount = 1;
    kernel->task = (struct queued_task){.work = run_build, .done = finish_build};
    TAILQ_INIT(&kernel->waiters);
    table_insert(&group->by_key, kernel->key, kernel->key_size, kernel);
    task_queue_add(&group->builds, &kernel->task, principal, rank);
    return kernel;
}

static struct kernel *ref_existing(struct kernel_group *group, struct hashed_key key,
                                   const struct principal *principal, size_t rank)
{
    struct kernel *kernel = table_find_hashed(&group->by_key, key);
    if (!kernel)
        return NULL;
    group->cache->stats.hits++;
    if (kernel->refcount++ == 0 && kernel->built)
        take_from_unused(kernel);
    task_queue_promote(&kernel->task, principal, rank);
    return kernel;
}

enum status kernel_check_source_size(const struct settings *settings, uint64_t size,
                                     struct error *err)
{
    uint64_t limit = settings->max_kernel_bytes;
    if (size <= limit)
        return STATUS_OK;
    return error_set(err, STATUS_TOO_LARGE,
                     "a kernel's source may have %" PRIu64 " bytes (%s), and this one has at least "
                     "%" PRIu64 "; move tables into buffers, or raise --max-kernel-bytes",
                     limit, size_text(limit).chars, size);
}

enum status kernel_refuse_source(struct error *err)
{
    return error_set(
        err, STATUS_FORBIDDEN,
        "the token may not compile kernels, since one that hangs takes the device from "
        "everyone; use the built-in ops, or ask for a token with \"kernels\"");
}

struct hashed_key kernel_key(const struct plan_kernel *source)
{
    return source->built ? (struct hashed_key){0}
                         : table_hash(source->prelude, strlen(source->prelude));
}

static const struct kernel *find(const struct pipeline_cache *cache,
                                 const struct plan_kernel *source, struct hashed_key key)
{
    return source->built ? source->built : table_find_hashed(&cache->built_in.by_key, key);
}

bool kernel_is_paid_for(const struct pipeline_cache *cache, const struct plan_kernel *source,
                        struct hashed_key key)
{
    const struct kernel *kernel = find(cache, source, key);
    return kernel && kernel->payer;
}

enum kernel_stage kernel_stage(const struct kernel *kernel)
{
    if (kernel && !kernel->built)
        return KERNEL_BUILDING;
    if (!kernel || kernel->build.status != STATUS_OK)
        return KERNEL_ABSENT;
    return kernel_needs_warm_up(kernel) ? KERNEL_COLD : KERNEL_READY;
}

enum kernel_stage kernel_stage_of(const struct pipeline_cache *cache,
                                  const struct plan_kernel *source, struct hashed_key key)
{
    return kernel_stage(find(cache, source, key));
}

struct kernel *kernel_ref(struct pipeline_cache *cache, const struct plan_kernel *source,
                          struct hashed_key key, const struct principal *principal,
                          struct account *payer, size_t rank)
{
    struct kernel *kernel = source->built;
    if (kernel)
        kernel->refcount++;
    else
        kernel = ref_existing(&cache->built_in, key, principal, rank);
    if (!kernel) {
        kernel = NEW(struct kernel);
        struct plan_kernel *copy = &kernel->build.built_in;
        *copy = *source;
        copy->name = arena_string(&kernel->build.arena, source->name);
        kernel->key = copy->prelude = arena_string(&kernel->build.arena, source->prelude);
        kernel->key_size = key.size;
        start_build(&cache->built_in, kernel, principal, rank);
    }
    if (!kernel->payer)
        set_payer(kernel, payer);
    return kernel;
}

struct kernel *kernel_ref_user(struct pipeline_cache *cache, const struct module_source *source,
                               const struct digest *key, const struct principal *principal,
                               size_t rank, bool *known)
{
    struct kernel *kernel =
        ref_existing(&cache->users, table_hash(key, sizeof *key), principal, rank);
    if (known)
        *known = kernel != NULL;
    if (kernel)
        return kernel;
    kernel = NEW(struct kernel);
    kernel->build.user = arena_copy(&kernel->build.arena, source, sizeof *source);
    module_source_copy(kernel->build.user, &kernel->build.arena);
    kernel->key = arena_copy(&kernel->build.arena, key, sizeof *key);
    kernel->key_size = sizeof *key;
    return start_build(&cache->users, kernel, principal, rank);
}

void kernel_release(struct kernel *kernel)
{
    if (!kernel || --kernel->refcount > 0)
        return;
    set_payer(kernel, NULL);
    if (kernel->built) {
        keep_or_free(kernel);
    } else if (task_queue_withdraw(&kernel->task)) {
        remove_from_table(kernel);
        free_kernel(kernel);
    }
}

void pipeline_cache_forget_unused(struct pipeline_cache *cache, const char *namespace)
{
    for (struct kernel *kernel = TAILQ_FIRST(&cache->users.unused), *next; kernel; kernel = next) {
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
    return !kernel->warm && kernel->group->cache->tools.limits.caps->type == DEVICE_CPU;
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
    denylist_add(kernel->group->cache->denylist, kernel->key);
}

struct cache_stats pipeline_cache_stats(const struct pipeline_cache *cache)
{
    return cache->stats;
}

struct shaders *pipeline_cache_shaders(const struct pipeline_cache *cache)
{
    return cache->tools.shaders;
}
