/* A tree of kernels for each namespace, and a queue of changes whose head is with a worker. */
#include "engine/kernels/registry.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/containers/table.h"
#include "base/containers/tree.h"
#include "base/system/alloc.h"
#include "base/system/numeric.h"
#include "state/spare.h"

/* What even the shortest source takes on a disk. */
#define FILE_BYTES (4 * KIB)

struct registry_change {
    struct registry *registry;
    struct named_kernel *kernel;    /* Only its names count if it is to be removed. */
    const struct named_kernel *old; /* What the name has when the change begins, or NULL. */
    bool removes;
    size_t refcount; /* The queue is one, until it is done. */
    bool done;
    bool existed;
    struct error error;
    struct wait_list waiters;
    struct task task;
    STAILQ_ENTRY(registry_change) link;
};

struct registry {
    struct loop *loop;
    char *state_dir; /* NULL if nothing is kept on disk. */
    struct text folder;
    struct table namespaces;
    uint64_t bytes;
    struct accounts *accounts;
    uint64_t max_bytes;
    STAILQ_HEAD(, registry_change) changes;
};

/* A namespace, while it has kernels. */
struct space {
    char *name;
    struct tree entries;
    uint64_t bytes;
};

struct entry {
    struct tree_node node;
    struct named_kernel *kernel;
};

static struct named_kernel *kernel_at(const struct tree_node *node)
{
    return node ? CONTAINER_OF(node, struct entry, node)->kernel : NULL;
}

static int compare_names(const void *name, const struct tree_node *node)
{
    return strcmp(name, CONTAINER_OF(node, struct entry, node)->kernel->name);
}

static struct space *find_space(const struct registry *registry, const char *namespace)
{
    return table_find(&registry->namespaces, namespace, strlen(namespace));
}

static void free_entry(struct tree_node *node)
{
    named_kernel_free(kernel_at(node));
    free(CONTAINER_OF(node, struct entry, node));
}

static void free_space(struct space *space)
{
    for (struct tree_node *node; (node = tree_pop(&space->entries));)
        free_entry(node);
    free(space->name);
    free(space);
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

static void insert(void *context, struct named_kernel *kernel)
{
    struct registry *registry = context;
    struct space *space = find_space(registry, kernel->source.namespace);
    if (!space) {
        space = NEW(struct space);
        space->name = alloc_string(kernel->source.namespace);
        table_insert(&registry->namespaces, space->name, strlen(space->name), space);
    }
    struct entry *entry = NEW(struct entry);
    entry->kernel = kernel;
    tree_insert(&space->entries, compare_names, kernel->name, &entry->node);
    space->bytes += bytes_of(kernel);
    registry->bytes += bytes_of(kernel);
}

static void drop(struct registry *registry, const struct named_kernel *like)
{
    struct space *space = find_space(registry, like->source.namespace);
    struct tree_node *node = space ? tree_remove(&space->entries, compare_names, like->name) : NULL;
    if (!node)
        return;
    space->bytes -= bytes_of(kernel_at(node));
    registry->bytes -= bytes_of(kernel_at(node));
    free_entry(node);
    if (space->bytes == 0)
        free_space(table_remove(&registry->namespaces, space->name, strlen(space->name)));
}

struct registry *registry_open(const struct engine_params *params)
{
    struct registry *registry = NEW(struct registry);
    registry->loop = params->loop;
    registry->accounts = params->accounts;
    registry->max_bytes = params->limits.named_kernel_bytes;
    STAILQ_INIT(&registry->changes);
    if (params->state_dir) {
        registry->state_dir = alloc_string(params->state_dir);
        text_printf(&registry->folder, "%s/kernels", params->state_dir);
        kernel_files_load(alloc_checked_text(&registry->folder), insert, registry);
    }
    return registry;
}

void registry_close(struct registry *registry)
{
    if (!registry)
        return;
    size_t cursor = 0;
    for (struct space *space; (space = table_next(&registry->namespaces, &cursor));)
        free_space(space);
    table_free(&registry->namespaces);
    free(registry->state_dir);
    text_free(&registry->folder);
    free(registry);
}

enum status registry_find(const struct registry *registry, const char *namespace, const char *name,
                          const struct named_kernel **out, struct error *err)
{
    const struct space *space = find_space(registry, namespace);
    *out = space ? kernel_at(tree_find(&space->entries, compare_names, name)) : NULL;
    if (*out)
        return STATUS_OK;
    return error_set(err, STATUS_NOT_FOUND,
                     "there is no kernel \"%s\" in namespace \"%s\"; create it with PUT "
                     "/v1/kernels/%s, or list the others with GET /v1/kernels",
                     name, namespace, name);
}

size_t registry_list(const struct registry *registry, const char *namespace, const char *after,
                     const struct named_kernel **out, size_t limit)
{
    const struct space *space = find_space(registry, namespace);
    size_t count = 0;
    while (space && count < limit &&
           (out[count] = kernel_at(tree_after(&space->entries, compare_names, after))))
        after = out[count++]->name;
    return count;
}

/* Anew each time, since a reload of the tokens can give a namespace another account. */
static void count_bytes(const struct registry *registry)
{
    struct account *account = NULL, *rest = registry->accounts->rest;
    uint64_t unclaimed = registry->bytes;
    SLIST_FOREACH(account, &registry->accounts->all, link)
    {
        const struct space *space = account->open ? find_space(registry, account->name) : NULL;
        account->used[RESOURCE_KERNEL_BYTES] = space ? space->bytes : 0;
        unclaimed -= account->used[RESOURCE_KERNEL_BYTES];
    }
    rest->used[RESOURCE_KERNEL_BYTES] += unclaimed;
}

static enum status check(struct registry_change *change, struct error *err)
{
    const struct registry *registry = change->registry;
    const struct named_kernel *kernel = change->kernel;
    const struct named_kernel *old = NULL;
    enum status status = registry_find(registry, kernel->source.namespace, kernel->name, &old, err);
    change->old = old;
    change->existed = status == STATUS_OK;
    if (change->removes)
        return status;
    count_bytes(registry);
    const struct account *account = accounts_find(registry->accounts, kernel->source.namespace);
    uint64_t used = account->used[RESOURCE_KERNEL_BYTES];
    uint64_t total = used - bytes_of(old) + bytes_of(kernel);
    uint64_t allowed = account_allowance(account, RESOURCE_KERNEL_BYTES, registry->max_bytes);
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
    if (!registry->state_dir || err->status != STATUS_OK)
        return;
    if (!change->removes)
        err->status =
            registry_file_change(registry->folder.chars, change->old, change->kernel, err);
    else if (spare_spend(registry->state_dir, remove_file, change) != 0)
        return; /* The disk is still full. */
    spare_restore(registry->state_dir);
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
    if (change->error.status == STATUS_OK)
        drop(registry, change->kernel);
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
