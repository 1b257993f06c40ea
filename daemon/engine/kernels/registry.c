/* Keeps each namespace's named kernels in a tree, and writes changes to disk one at a time. */
#include "engine/kernels/registry.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/system/alloc.h"
#include "base/system/numeric.h"
#include "state/spare.h"

/* What even the shortest source takes on a disk. */
#define FILE_BYTES (4 * KIB)

struct registry_change {
    struct registry *registry;
    struct named_kernel *kernel;    /* For a removal, only its names are set. */
    const struct named_kernel *old; /* What the name has when the change begins, or NULL. */
    bool removes;
    size_t refcount; /* The queue has one until the change is done. */
    bool done;
    bool existed;
    struct error error;
    struct wait_list waiters;
    struct task task;
    STAILQ_ENTRY(registry_change) link;
};

struct registry {
    struct loop *loop;
    const struct settings *settings;
    struct namespaces *namespaces;
    struct text folder;
    uint64_t bytes;
    STAILQ_HEAD(, registry_change) changes;
};

static struct named_kernel *kernel_at(const struct tree_node *node)
{
    return node ? CONTAINER_OF(node, struct named_kernel, node) : NULL;
}

static int compare_names(const void *name, const struct tree_node *node)
{
    return strcmp(name, CONTAINER_OF(node, struct named_kernel, node)->name);
}

static uint64_t bytes_of(const struct named_kernel *kernel)
{
    if (!kernel)
        return 0;
    uint64_t bytes = kernel->source.size + 1;
    for (size_t i = 0; i < kernel->source.constant_count; i++)
        bytes += sizeof *kernel->source.constants + strlen(kernel->source.constants[i].name) + 1;
    return round_up(bytes, FILE_BYTES);
}

/* Each kernel has a reference to its namespace. */
static void insert(void *context, struct named_kernel *kernel)
{
    struct registry *registry = context;
    struct namespace *space = namespace_ref(registry->namespaces, kernel->source.namespace);
    tree_insert(&space->kernels, compare_names, kernel->name, &kernel->node);
    space->kernel_bytes += bytes_of(kernel);
    registry->bytes += bytes_of(kernel);
}

static void drop(struct registry *registry, const struct named_kernel *old)
{
    struct namespace *space = namespace_find(registry->namespaces, old->source.namespace);
    space->kernel_bytes -= bytes_of(old);
    registry->bytes -= bytes_of(old);
    named_kernel_free(kernel_at(tree_remove(&space->kernels, compare_names, old->name)));
    namespace_release(space);
}

struct registry *registry_open(struct loop *loop, const struct settings *settings,
                               struct namespaces *namespaces)
{
    struct registry *registry = NEW(struct registry);
    *registry = (struct registry){.loop = loop, .settings = settings, .namespaces = namespaces};
    STAILQ_INIT(&registry->changes);
    if (settings->state_dir) {
        text_printf(&registry->folder, "%s/kernels", settings->state_dir);
        registry_file_load_all(alloc_checked_text(&registry->folder), insert, registry);
    }
    return registry;
}

static void free_kernels(struct namespace *space)
{
    for (struct tree_node *node; (node = tree_pop(&space->kernels)); namespace_release(space))
        named_kernel_free(kernel_at(node));
}

void registry_close(struct registry *registry)
{
    namespaces_visit(registry->namespaces, free_kernels);
    text_free(&registry->folder);
    free(registry);
}

enum status registry_find(const struct registry *registry, const char *namespace, const char *name,
                          const struct named_kernel **out, struct error *err)
{
    const struct namespace *space = namespace_find(registry->namespaces, namespace);
    *out = space ? kernel_at(tree_find(&space->kernels, compare_names, name)) : NULL;
    if (*out)
        return STATUS_OK;
    return error_set(err, STATUS_NOT_FOUND,
                     "there is no kernel \"%s\" in namespace \"%s\"; create it with PUT "
                     "/v1/kernels/%s, or list the others with GET /v1/kernels",
                     name, namespace, name);
}

const struct named_kernel *registry_after(const struct registry *registry, const char *namespace,
                                          const char *after)
{
    const struct namespace *space = namespace_find(registry->namespaces, namespace);
    return space ? kernel_at(tree_after(&space->kernels, compare_names, after)) : NULL;
}

/* The totals are recomputed each time, since reloading the tokens can move a namespace to another
 * account. */
static void count_bytes(const struct registry *registry)
{
    const struct accounts *accounts = registry->namespaces->accounts;
    struct account *account = NULL;
    uint64_t unclaimed = registry->bytes;
    SLIST_FOREACH (account, &accounts->all, link) {
        const struct namespace *space = namespace_find(registry->namespaces, account->name);
        account->used[RESOURCE_KERNEL_BYTES] = space && account->open ? space->kernel_bytes : 0;
        unclaimed -= account->used[RESOURCE_KERNEL_BYTES];
    }
    accounts->rest->used[RESOURCE_KERNEL_BYTES] += unclaimed;
}

static enum status check(struct registry_change *change, struct error *err)
{
    const struct registry *registry = change->registry;
    const struct named_kernel *kernel = change->kernel;
    enum status status =
        registry_find(registry, kernel->source.namespace, kernel->name, &change->old, err);
    change->existed = status == STATUS_OK;
    if (change->removes)
        return status;
    count_bytes(registry);
    const struct account *account =
        namespace_account(registry->namespaces, kernel->source.namespace);
    uint64_t used = account->used[RESOURCE_KERNEL_BYTES];
    uint64_t total = used - bytes_of(change->old) + bytes_of(kernel);
    uint64_t allowed = account_allowance(account, RESOURCE_KERNEL_BYTES,
                                         registry->settings->max_named_kernel_bytes);
    if (total <= max_u64(allowed, used))
        return STATUS_OK;
    return error_set(err, STATUS_OUT_OF_MEMORY,
                     "with this one, named kernels would take %s, and %s is %s; delete some, or "
                     "raise --max-named-kernel-bytes",
                     size_text(total).chars, account_limit_name(account), size_text(allowed).chars);
}

static int remove_file(void *context)
{
    struct registry_change *change = context;
    struct error *err = &change->error;
    err->status = registry_file_change(change->registry->folder.chars, change->old, NULL, err);
    return err->status == STATUS_OUT_OF_MEMORY ? ENOSPC : 0;
}

static void write_change(struct task *task)
{
    struct registry_change *change = CONTAINER_OF(task, struct registry_change, task);
    const struct registry *registry = change->registry;
    struct error *err = &change->error;
    if (!registry->settings->state_dir || err->status != STATUS_OK)
        return;
    if (!change->removes)
        err->status =
            registry_file_change(registry->folder.chars, change->old, change->kernel, err);
    else if (spare_spend(registry->settings->state_dir, remove_file, change) != 0)
        return; /* The disk is still full. */
    spare_restore(registry->settings->state_dir);
}

static void begin_change(struct registry_change *change)
{
    change->error.status = check(change, &change->error);
    loop_offload(change->registry->loop, &change->task);
}

static void finish_change(struct task *task)
{
    struct registry_change *change = CONTAINER_OF(task, struct registry_change, task);
    struct registry *registry = change->registry;
    if (change->error.status == STATUS_OK && change->old)
        drop(registry, change->old);
    if (change->error.status == STATUS_OK && !change->removes)
        insert(registry, change->kernel);
    else
        named_kernel_free(change->kernel);
    change->done = true;
    wait_list_wake(&change->waiters);

    STAILQ_REMOVE_HEAD(&registry->changes, link);
    registry_change_release(change);
    if (!STAILQ_EMPTY(&registry->changes))
        begin_change(STAILQ_FIRST(&registry->changes));
}

static struct registry_change *add_change(struct registry *registry,
                                          const struct named_kernel *kernel, bool removes)
{
    struct registry_change *change = NEW(struct registry_change);
    *change = (struct registry_change){.registry = registry,
                                       .kernel = named_kernel_copy(kernel),
                                       .removes = removes,
                                       .refcount = 2,
                                       .task = {.work = write_change, .done = finish_change}};
    TAILQ_INIT(&change->waiters);
    STAILQ_INSERT_TAIL(&registry->changes, change, link);
    if (STAILQ_FIRST(&registry->changes) == change)
        begin_change(change);
    return change;
}

struct registry_change *registry_put(struct registry *registry, const struct named_kernel *kernel)
{
    return add_change(registry, kernel, false);
}

struct registry_change *registry_remove(struct registry *registry, const char *namespace,
                                        const char *name)
{
    return add_change(registry, &(struct named_kernel){.name = name, .source.namespace = namespace},
                      true);
}

enum status registry_change_await(struct registry_change *change, struct waiter *waiter,
                                  bool *existed, struct error *err)
{
    if (!change->done) {
        waiter_join(waiter, &change->waiters);
        return STATUS_PENDING;
    }
    *existed = change->existed;
    if (change->error.status != STATUS_OK)
        *err = change->error;
    return change->error.status;
}

void registry_change_release(struct registry_change *change)
{
    if (change && --change->refcount == 0)
        free(change);
}
