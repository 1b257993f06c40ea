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

struct catalog_change {
    struct catalog *catalog;
    struct named_kernel *kernel;    /* Only its names count if it is to be removed. */
    const struct named_kernel *old; /* What the name has when the change begins, or NULL. */
    bool removes;
    size_t holders; /* The queue is one, until it is done. */
    bool done;
    bool existed;
    struct error error;
    struct wait_list waiters;
    struct task task;
    STAILQ_ENTRY(catalog_change) link;
};

struct catalog {
    struct loop *loop;
    char *state_dir; /* NULL if nothing is kept on disk. */
    struct text folder;
    struct table namespaces;
    uint64_t bytes;
    struct accounts *accounts;
    uint64_t max_bytes;
    STAILQ_HEAD(, catalog_change) changes;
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

static struct space *find_space(const struct catalog *catalog, const char *namespace)
{
    return table_find(&catalog->namespaces, namespace, strlen(namespace));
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
    struct catalog *catalog = context;
    struct space *space = find_space(catalog, kernel->source.namespace);
    if (!space) {
        space = NEW(struct space);
        space->name = alloc_string(kernel->source.namespace);
        table_insert(&catalog->namespaces, space->name, strlen(space->name), space);
    }
    struct entry *entry = NEW(struct entry);
    entry->kernel = kernel;
    tree_insert(&space->entries, compare_names, kernel->name, &entry->node);
    space->bytes += bytes_of(kernel);
    catalog->bytes += bytes_of(kernel);
}

static void drop(struct catalog *catalog, const struct named_kernel *like)
{
    struct space *space = find_space(catalog, like->source.namespace);
    struct tree_node *node = space ? tree_remove(&space->entries, compare_names, like->name) : NULL;
    if (!node)
        return;
    space->bytes -= bytes_of(kernel_at(node));
    catalog->bytes -= bytes_of(kernel_at(node));
    free_entry(node);
    if (space->bytes == 0)
        free_space(table_remove(&catalog->namespaces, space->name, strlen(space->name)));
}

struct catalog *catalog_open(const struct engine_params *params)
{
    struct catalog *catalog = NEW(struct catalog);
    catalog->loop = params->loop;
    catalog->accounts = params->accounts;
    catalog->max_bytes = params->limits.named_kernel_bytes;
    STAILQ_INIT(&catalog->changes);
    if (params->state_dir) {
        catalog->state_dir = alloc_string(params->state_dir);
        text_printf(&catalog->folder, "%s/kernels", params->state_dir);
        kernel_files_load(alloc_checked_text(&catalog->folder), insert, catalog);
    }
    return catalog;
}

void catalog_close(struct catalog *catalog)
{
    if (!catalog)
        return;
    size_t cursor = 0;
    for (struct space *space; (space = table_next(&catalog->namespaces, &cursor));)
        free_space(space);
    table_free(&catalog->namespaces);
    free(catalog->state_dir);
    text_free(&catalog->folder);
    free(catalog);
}

enum status catalog_find(const struct catalog *catalog, const char *namespace, const char *name,
                         const struct named_kernel **out, struct error *err)
{
    const struct space *space = find_space(catalog, namespace);
    *out = space ? kernel_at(tree_find(&space->entries, compare_names, name)) : NULL;
    if (*out)
        return STATUS_OK;
    return error_set(err, STATUS_NOT_FOUND,
                     "there is no kernel \"%s\" in namespace \"%s\"; create it with PUT "
                     "/v1/kernels/%s, or list the others with GET /v1/kernels",
                     name, namespace, name);
}

size_t catalog_list(const struct catalog *catalog, const char *namespace, const char *after,
                    const struct named_kernel **out, size_t limit)
{
    const struct space *space = find_space(catalog, namespace);
    size_t count = 0;
    while (space && count < limit &&
           (out[count] = kernel_at(tree_after(&space->entries, compare_names, after))))
        after = out[count++]->name;
    return count;
}

/* Anew each time, since a reload of the tokens can give a namespace another account. */
static void count_bytes(const struct catalog *catalog)
{
    struct account *account = NULL, *rest = catalog->accounts->rest;
    uint64_t unclaimed = catalog->bytes;
    SLIST_FOREACH(account, &catalog->accounts->all, link)
    {
        const struct space *space = account->open ? find_space(catalog, account->name) : NULL;
        account->used[RESOURCE_KERNEL_BYTES] = space ? space->bytes : 0;
        unclaimed -= account->used[RESOURCE_KERNEL_BYTES];
    }
    rest->used[RESOURCE_KERNEL_BYTES] += unclaimed;
}

static enum status check(struct catalog_change *change, struct error *err)
{
    const struct catalog *catalog = change->catalog;
    const struct named_kernel *kernel = change->kernel;
    const struct named_kernel *old = NULL;
    enum status status = catalog_find(catalog, kernel->source.namespace, kernel->name, &old, err);
    change->old = old;
    change->existed = status == STATUS_OK;
    if (change->removes)
        return status;
    count_bytes(catalog);
    const struct account *account = accounts_find(catalog->accounts, kernel->source.namespace);
    uint64_t used = account->used[RESOURCE_KERNEL_BYTES];
    uint64_t total = used - bytes_of(old) + bytes_of(kernel);
    uint64_t allowed = account_allowance(account, RESOURCE_KERNEL_BYTES, catalog->max_bytes);
    if (total <= max_u64(allowed, used))
        return STATUS_OK;
    return error_set(err, STATUS_OUT_OF_MEMORY,
                     "with this one, named kernels would take %s, and %s is %s; delete some, or "
                     "raise --max-named-kernel-bytes",
                     size_text(total).chars, account_limit_name(account), size_text(allowed).chars);
}

static int remove_file(void *context)
{
    struct catalog_change *change = context;
    struct error *err = &change->error;
    err->status = kernel_file_change(change->catalog->folder.chars, change->old, NULL, err);
    return err->status == STATUS_OUT_OF_MEMORY ? ENOSPC : 0;
}

static void write_change(struct task *task)
{
    struct catalog_change *change = CONTAINER_OF(task, struct catalog_change, task);
    const struct catalog *catalog = change->catalog;
    struct error *err = &change->error;
    if (!catalog->state_dir || err->status != STATUS_OK)
        return;
    if (!change->removes)
        err->status = kernel_file_change(catalog->folder.chars, change->old, change->kernel, err);
    else if (spare_spend(catalog->state_dir, remove_file, change) != 0)
        return; /* The disk is still full. */
    spare_restore(catalog->state_dir);
}

static void begin_change(struct catalog_change *change)
{
    change->error.status = check(change, &change->error);
    loop_offload(change->catalog->loop, &change->task);
}

static void finish_change(struct task *task)
{
    struct catalog_change *change = CONTAINER_OF(task, struct catalog_change, task);
    struct catalog *catalog = change->catalog;
    if (change->error.status == STATUS_OK)
        drop(catalog, change->kernel);
    if (change->error.status == STATUS_OK && !change->removes)
        insert(catalog, change->kernel);
    else
        named_kernel_free(change->kernel);
    change->done = true;
    wait_list_wake(&change->waiters);

    STAILQ_REMOVE_HEAD(&catalog->changes, link);
    catalog_change_release(change);
    if (!STAILQ_EMPTY(&catalog->changes))
        begin_change(STAILQ_FIRST(&catalog->changes));
}

static struct catalog_change *add_change(struct catalog *catalog, const struct named_kernel *kernel,
                                         bool removes)
{
    struct catalog_change *change = NEW(struct catalog_change);
    *change = (struct catalog_change){.catalog = catalog,
                                      .kernel = named_kernel_copy(kernel),
                                      .removes = removes,
                                      .holders = 2,
                                      .task = {.work = write_change, .done = finish_change}};
    TAILQ_INIT(&change->waiters);
    STAILQ_INSERT_TAIL(&catalog->changes, change, link);
    if (STAILQ_FIRST(&catalog->changes) == change)
        begin_change(change);
    return change;
}

struct catalog_change *catalog_put(struct catalog *catalog, const struct named_kernel *kernel)
{
    return add_change(catalog, kernel, false);
}

struct catalog_change *catalog_remove(struct catalog *catalog, const char *namespace,
                                      const char *name)
{
    return add_change(catalog, &(struct named_kernel){.name = name, .source.namespace = namespace},
                      true);
}

enum status catalog_change_await(struct catalog_change *change, struct waiter *waiter,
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

void catalog_change_release(struct catalog_change *change)
{
    if (change && --change->holders == 0)
        free(change);
}
