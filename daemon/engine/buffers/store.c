/* A table of namespaces, each a tree of names. A namespace exists while it has a name in it. */
#include "engine/buffers/store.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/async/timer.h"
#include "base/containers/tree.h"
#include "base/system/alloc.h"
#include "base/system/clock.h"
#include "proto/text/name.h"

/* These bound the search for a name that was meant, during which no name can change. */
enum { HINT_MAX_NAMES = 256, HINT_MAX_LENGTH = 64 };

struct space {
    char *name;
    struct tree entries;
    size_t count;
};

struct entry {
    struct version *version;
    struct store *store;
    const struct space *space;
    struct timer expiry; /* Zeroed until it is needed. */
    struct tree_node node;
    char name[];
};

static struct entry *entry_at(const struct tree_node *node)
{
    return node ? CONTAINER_OF(node, struct entry, node) : NULL;
}

static int compare_names(const void *name, const struct tree_node *node)
{
    return strcmp(name, CONTAINER_OF(node, struct entry, node)->name);
}

static struct space *find_space(const struct store *store, const char *namespace)
{
    return table_find(&store->namespaces, namespace, strlen(namespace));
}

static struct entry *find_entry(const struct store *store, const char *namespace, const char *name)
{
    const struct space *space = find_space(store, namespace);
    return space ? entry_at(tree_find(&space->entries, compare_names, name)) : NULL;
}

static void free_entry(struct entry *entry)
{
    timer_free(&entry->expiry);
    version_release(entry->version);
    free(entry);
}

static void free_space(struct space *space)
{
    for (struct entry *entry; (entry = entry_at(tree_pop(&space->entries)));)
        free_entry(entry);
    free(space->name);
    free(space);
}

void store_init(struct store *store, struct loop *loop)
{
    *store = (struct store){.loop = loop};
    pthread_mutex_init(&store->mutex, NULL);
}

void store_free(struct store *store)
{
    size_t cursor = 0;
    for (struct space *space; (space = table_next(&store->namespaces, &cursor));)
        free_space(space);
    table_free(&store->namespaces);
    pthread_mutex_destroy(&store->mutex);
}

struct version *store_find(const struct store *store, const char *namespace, const char *name)
{
    const struct entry *entry = find_entry(store, namespace, name);
    return entry && !entry->version->absent ? entry->version : NULL;
}

/* The search covers the names that sort on either side of the missing one, and so all of the names
 * in a small namespace. This gives the name that it starts after. */
static const char *hint_start(const struct store *store, const char *namespace, const char *name)
{
    const struct space *space = find_space(store, namespace);
    if (!space || space->count <= HINT_MAX_NAMES)
        return "";
    for (size_t i = 0; i < HINT_MAX_NAMES / 2; i++) {
        const struct entry *entry = entry_at(tree_before(&space->entries, compare_names, name));
        if (!entry)
            return "";
        name = entry->name;
    }
    return name;
}

/* As store_refuse_missing, but offers a name of the namespace that this may be a slip for. */
static enum status refuse_with_hint(const struct store *store, const char *namespace,
                                    const char *name, struct error *err)
{
    const char *known[HINT_MAX_NAMES];
    size_t count = 0;
    const char *other = hint_start(store, namespace, name);
    for (size_t i = 0; i < HINT_MAX_NAMES && strlen(name) <= HINT_MAX_LENGTH; i++) {
        other = store_name_after(store, namespace, other, NULL);
        if (!other)
            break;
        if (strlen(other) <= HINT_MAX_LENGTH && strcmp(other, name) != 0)
            known[count++] = other;
    }
    const char *similar = count > 0 ? name_similar(name, known, count) : NULL;
    if (!similar)
        return store_refuse_missing(namespace, name, err);
    return error_set(err, STATUS_NOT_FOUND,
                     "there is no buffer \"%s\" in namespace \"%s\"; did you mean \"%s\"?", name,
                     namespace, similar);
}

enum status store_require(const struct store *store, const char *namespace, const char *name,
                          struct version **out, struct error *err)
{
    *out = store_find(store, namespace, name);
    return *out ? STATUS_OK : refuse_with_hint(store, namespace, name, err);
}

enum status store_refuse_missing(const char *namespace, const char *name, struct error *err)
{
    return error_set(err, STATUS_NOT_FOUND,
                     "there is no buffer \"%s\" in namespace \"%s\"; create it with PUT "
                     "/v1/buffers/%s, or list the others with GET /v1/buffers",
                     name, namespace, name);
}

enum status store_refuse_with_hint(struct store *store, const char *namespace, const char *name,
                                   struct error *err)
{
    pthread_mutex_lock(&store->mutex);
    enum status status = refuse_with_hint(store, namespace, name, err);
    pthread_mutex_unlock(&store->mutex);
    return status;
}

enum status store_look_up(struct store *store, const char *namespace, const char *name,
                          struct array_type *out, struct error *err)
{
    pthread_mutex_lock(&store->mutex);
    const struct version *version = store_find(store, namespace, name);
    if (version)
        *out = version->type;
    enum status status = version ? version_check_valid(version, name, err)
                                 : store_refuse_missing(namespace, name, err);
    pthread_mutex_unlock(&store->mutex);
    return status;
}

static void expire(struct timer *timer)
{
    struct entry *entry = CONTAINER_OF(timer, struct entry, expiry);
    const struct version *version = entry->version;
    if (!version->ttl_ns)
        return;
    uint64_t unused_ns = version->refcount > 1 ? 0 : clock_ns() - version->used_ns;
    struct store *store = entry->store;
    if (unused_ns < version->ttl_ns)
        timer_set(timer, version->ttl_ns - unused_ns);
    else if (version->durability == DURABILITY_NONE)
        store_remove(store, entry->space->name, entry->name);
    else if (store->expire_durable)
        store->expire_durable(store, entry->space->name, entry->name);
    else
        timer_set(timer, version->ttl_ns);
}

/* After the entry's version or its ttl has changed. */
static void watch_ttl(struct entry *entry)
{
    struct version *version = entry->version;
    if (!version->ttl_ns)
        return;
    version->used_ns = clock_ns();
    if (!entry->expiry.fire)
        timer_init(&entry->expiry, entry->store->loop, expire);
    timer_clear(&entry->expiry);
    timer_set(&entry->expiry, version->ttl_ns);
}

static struct entry *add_entry(struct store *store, const char *namespace, const char *name)
{
    struct space *space = find_space(store, namespace);
    if (!space) {
        space = NEW(struct space);
        space->name = alloc_string(namespace);
        table_insert(&store->namespaces, space->name, strlen(namespace), space);
    }
    size_t name_size = strlen(name) + 1;
    struct entry *entry = alloc_zeroed(1, sizeof *entry + name_size);
    entry->store = store;
    entry->space = space;
    memcpy(entry->name, name, name_size);
    tree_insert(&space->entries, compare_names, name, &entry->node);
    space->count++;
    store->buffer_count++;
    return entry;
}

bool store_put(struct store *store, const char *namespace, const char *name,
               struct version *version)
{
    assert(!version->previous);
    pthread_mutex_lock(&store->mutex);
    struct entry *entry = find_entry(store, namespace, name);
    if (!entry)
        entry = add_entry(store, namespace, name);

    struct version *replaced = entry->version;
    bool existed = replaced && !replaced->absent;
    entry->version = version_ref(version);
    pthread_mutex_unlock(&store->mutex);

    if (existed && !version->absent)
        version->ttl_ns = replaced->ttl_ns;
    if (replaced && replaced->durability != DURABILITY_NONE &&
        version->durability == DURABILITY_NONE)
        version->durability = version->absent ? DURABILITY_REMOVING : replaced->durability;
    watch_ttl(entry);
    if (version->state == VERSION_PLANNED)
        version->previous = replaced;
    else
        version_release(replaced);
    return existed;
}

bool store_needs_commit(const struct store *store, const char *namespace, const char *name)
{
    const struct entry *entry = find_entry(store, namespace, name);
    return entry && entry->version->durability != DURABILITY_NONE;
}

void store_set_ttl(struct store *store, const char *namespace, const char *name, uint64_t ttl_ns)
{
    struct entry *entry = find_entry(store, namespace, name);
    if (!entry)
        return;
    entry->version->ttl_ns = ttl_ns;
    watch_ttl(entry);
}

static void remove_locked(struct store *store, const char *namespace, const char *name)
{
    struct space *space = find_space(store, namespace);
    struct entry *entry =
        space ? entry_at(tree_remove(&space->entries, compare_names, name)) : NULL;
    if (!entry)
        return;
    free_entry(entry);
    store->buffer_count--;
    if (--space->count == 0)
        free_space(table_remove(&store->namespaces, namespace, strlen(namespace)));
}

void store_remove(struct store *store, const char *namespace, const char *name)
{
    pthread_mutex_lock(&store->mutex);
    remove_locked(store, namespace, name);
    pthread_mutex_unlock(&store->mutex);
}

void store_fall_back(struct store *store, const char *namespace, const char *name)
{
    struct entry *entry = find_entry(store, namespace, name);
    if (!entry)
        return;
    pthread_mutex_lock(&store->mutex);
    version_fall_back(&entry->version);
    if (!entry->version || (entry->version->absent && entry->version->state != VERSION_PLANNED))
        remove_locked(store, namespace, name);
    else
        watch_ttl(entry);
    pthread_mutex_unlock(&store->mutex);
}

const char *store_name_after(const struct store *store, const char *namespace, const char *after,
                             struct version **version)
{
    const struct space *space = find_space(store, namespace);
    while (space) {
        const struct entry *entry = entry_at(tree_after(&space->entries, compare_names, after));
        if (!entry)
            break;
        after = entry->name;
        if (entry->version->absent)
            continue;
        if (version)
            *version = entry->version;
        return entry->name;
    }
    return NULL;
}
