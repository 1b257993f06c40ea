/* A table of namespaces, each a table of names. A namespace exists while it has a name in it. */
#include "engine/store.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

struct space {
    char *name;
    struct table entries;
};

struct entry {
    char *name;
    struct version *version;
};

static struct space *find_space(const struct store *store, const char *namespace)
{
    return table_find(&store->namespaces, namespace, strlen(namespace));
}

static struct entry *find_entry(const struct store *store, const char *namespace, const char *name)
{
    const struct space *space = find_space(store, namespace);
    return space ? table_find(&space->entries, name, strlen(name)) : NULL;
}

static void free_entry(struct entry *entry)
{
    version_release(entry->version);
    free(entry->name);
    free(entry);
}

static void free_space(struct space *space)
{
    size_t cursor = 0;
    for (struct entry *entry; (entry = table_next(&space->entries, &cursor));)
        free_entry(entry);
    table_free(&space->entries);
    free(space->name);
    free(space);
}

void store_free(struct store *store)
{
    size_t cursor = 0;
    for (struct space *space; (space = table_next(&store->namespaces, &cursor));)
        free_space(space);
    table_free(&store->namespaces);
    store->buffer_count = 0;
}

struct version *store_find(const struct store *store, const char *namespace, const char *name)
{
    const struct entry *entry = find_entry(store, namespace, name);
    return entry && !entry->version->absent ? entry->version : NULL;
}

enum status store_require(const struct store *store, const char *namespace, const char *name,
                          struct version **out, struct error *err)
{
    *out = store_find(store, namespace, name);
    if (*out)
        return STATUS_OK;
    return error_set(err, STATUS_NOT_FOUND,
                     "there is no buffer \"%s\" in namespace \"%s\"; create it with PUT "
                     "/v1/buffers/%s, or list the others with GET /v1/buffers",
                     name, namespace, name);
}

static struct entry *add_entry(struct store *store, const char *namespace, const char *name)
{
    struct space *space = find_space(store, namespace);
    if (!space) {
        space = NEW(struct space);
        space->name = alloc_string(namespace);
        table_insert(&store->namespaces, space->name, strlen(namespace), space);
    }
    struct entry *entry = NEW(struct entry);
    entry->name = alloc_string(name);
    table_insert(&space->entries, entry->name, strlen(name), entry);
    store->buffer_count++;
    return entry;
}

bool store_put(struct store *store, const char *namespace, const char *name,
               struct version *version)
{
    assert(!version->previous);
    struct entry *entry = find_entry(store, namespace, name);
    if (!entry)
        entry = add_entry(store, namespace, name);

    struct version *replaced = entry->version;
    bool existed = replaced && !replaced->absent;
    entry->version = version_hold(version);
    if (version->state == VERSION_PLANNED)
        version->previous = replaced;
    else
        version_release(replaced);
    return existed;
}

void store_remove(struct store *store, const char *namespace, const char *name)
{
    struct space *space = find_space(store, namespace);
    struct entry *entry = space ? table_remove(&space->entries, name, strlen(name)) : NULL;
    if (!entry)
        return;
    free_entry(entry);
    store->buffer_count--;
    if (space->entries.count == 0)
        free_space(table_remove(&store->namespaces, namespace, strlen(namespace)));
}

void store_fall_back(struct store *store, const char *namespace, const char *name)
{
    struct entry *entry = find_entry(store, namespace, name);
    if (!entry)
        return;
    version_fall_back(&entry->version);
    if (!entry->version || (entry->version->absent && entry->version->state != VERSION_PLANNED))
        store_remove(store, namespace, name);
}

const char *store_next_name(const struct store *store, const char *namespace, size_t *cursor)
{
    const struct space *space = find_space(store, namespace);
    for (const struct entry *entry; space && (entry = table_next(&space->entries, cursor));)
        if (!entry->version->absent)
            return entry->name;
    return NULL;
}
