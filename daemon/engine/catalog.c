/* A table by "NAMESPACE/NAME", and a queue of changes whose head is with a worker. */
#include "engine/catalog.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/numeric.h"
#include "base/table.h"
#include "proto/name.h"

/* What even the shortest source takes on a disk. */
#define FILE_BYTES (4 * KIB)

struct catalog_change {
    struct catalog *catalog;
    struct named_kernel *kernel; /* Only its names count if it is to be removed. */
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
    struct text folder; /* Empty if nothing is kept on disk. */
    struct table kernels;
    struct accounts *accounts;
    uint64_t max_bytes;
    STAILQ_HEAD(, catalog_change) changes;
};

struct path {
    char chars[2 * NAME_MAX_LENGTH + 2];
};

static struct path path_of(const char *namespace, const char *name)
{
    struct path path;
    (void)snprintf(path.chars, sizeof path.chars, "%s/%s", namespace, name);
    return path;
}

static uint64_t bytes_of(const struct named_kernel *kernel)
{
    return kernel ? round_up(kernel->source.size + 1, FILE_BYTES) : 0;
}

static void insert(void *context, struct named_kernel *kernel)
{
    struct catalog *catalog = context;
    struct path path = path_of(kernel->source.namespace, kernel->name);
    table_insert(&catalog->kernels, arena_string(&kernel->arena, path.chars), strlen(path.chars),
                 kernel);
}

static void drop(struct catalog *catalog, const struct named_kernel *like)
{
    struct path path = path_of(like->source.namespace, like->name);
    named_kernel_free(table_remove(&catalog->kernels, path.chars, strlen(path.chars)));
}

struct catalog *catalog_open(const struct engine_params *params)
{
    struct catalog *catalog = NEW(struct catalog);
    catalog->loop = params->loop;
    catalog->accounts = params->accounts;
    catalog->max_bytes = params->limits.named_kernel_bytes;
    STAILQ_INIT(&catalog->changes);
    if (params->state_dir) {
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
    for (struct named_kernel *kernel; (kernel = table_next(&catalog->kernels, &cursor));)
        named_kernel_free(kernel);
    table_free(&catalog->kernels);
    text_free(&catalog->folder);
    free(catalog);
}

enum status catalog_find(const struct catalog *catalog, const char *namespace, const char *name,
                         const struct named_kernel **out, struct error *err)
{
    struct path path = path_of(namespace, name);
    *out = table_find(&catalog->kernels, path.chars, strlen(path.chars));
    if (*out)
        return STATUS_OK;
    return error_set(err, STATUS_NOT_FOUND,
                     "there is no kernel \"%s\" in namespace \"%s\"; create it with PUT "
                     "/v1/kernels/%s, or list the others with GET /v1/kernels",
                     name, namespace, name);
}

static int by_name(const void *a, const void *b)
{
    return strcmp((*(const struct named_kernel *const *)a)->name,
                  (*(const struct named_kernel *const *)b)->name);
}

size_t catalog_list(const struct catalog *catalog, const char *namespace, const char *after,
                    const struct named_kernel **out, size_t limit)
{
    struct arena arena = {0};
    ARRAY(const struct named_kernel *) found = {0};
    size_t cursor = 0;
    for (const struct named_kernel *kernel; (kernel = table_next(&catalog->kernels, &cursor));)
        if (strcmp(kernel->source.namespace, namespace) == 0 && strcmp(kernel->name, after) > 0)
            *ARRAY_PUSH(&arena, &found) = kernel;
    if (found.count > 0)
        qsort((void *)found.items, found.count, sizeof(const struct named_kernel *), by_name);

    size_t count = min_u64(found.count, limit);
    for (size_t i = 0; i < count; i++)
        out[i] = found.items[i];
    arena_free(&arena);
    return count;
}

/* Anew each time, since a reload of the tokens can give a namespace another account. */
static void count_bytes(const struct catalog *catalog)
{
    struct account *account = NULL;
    SLIST_FOREACH(account, &catalog->accounts->all, link)
    account->used[RESOURCE_KERNEL_BYTES] = 0;
    size_t cursor = 0;
    for (const struct named_kernel *kernel; (kernel = table_next(&catalog->kernels, &cursor));)
        accounts_find(catalog->accounts, kernel->source.namespace)->used[RESOURCE_KERNEL_BYTES] +=
            bytes_of(kernel);
}

static enum status check(struct catalog_change *change, struct error *err)
{
    const struct catalog *catalog = change->catalog;
    const struct named_kernel *kernel = change->kernel;
    const struct named_kernel *old = NULL;
    enum status status = catalog_find(catalog, kernel->source.namespace, kernel->name, &old, err);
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

static void write_change(struct task *task)
{
    struct catalog_change *change = CONTAINER_OF(task, struct catalog_change, task);
    const struct named_kernel *kernel = change->kernel;
    const char *folder = change->catalog->folder.chars;
    struct error *err = &change->error;
    if (folder && err->status == STATUS_OK)
        err->status = change->removes
                          ? kernel_file_remove(folder, kernel->source.namespace, kernel->name, err)
                          : kernel_file_save(folder, kernel, err);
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
