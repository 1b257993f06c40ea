/* The store, as requests see it. */
#include "engine/buffers.h"

#include <stdlib.h>
#include <string.h>

#include "base/numeric.h"
#include "engine/internal.h"

static struct buffer_info describe(const char *name, const struct version *version)
{
    struct buffer_info info = {.name = name, .type = version->type, .state = BUFFER_PENDING};
    info.durable = version->keeping == KEEP_ON_DISK;
    if (version->state == VERSION_READY)
        info.state = BUFFER_READY;
    else if (version->state == VERSION_INVALID)
        info.state = BUFFER_INVALID;
    return info;
}

enum status buffer_info(struct engine *engine, const char *namespace, const char *name,
                        struct buffer_info *out, struct error *err)
{
    struct version *version = NULL;
    TRY(store_require(&engine->store, namespace, name, &version, err));
    *out = describe(name, version);
    return STATUS_OK;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

size_t buffer_list(struct engine *engine, const char *namespace, const char *after,
                   struct buffer_info *out, size_t limit)
{
    struct arena arena = {0};
    ARRAY(const char *) names = {0};
    size_t cursor = 0;
    for (const char *name; (name = store_next_name(&engine->store, namespace, &cursor));)
        if (strcmp(name, after) > 0)
            *ARRAY_PUSH(&arena, &names) = name;
    if (names.count > 0)
        qsort((void *)names.items, names.count, sizeof *names.items, by_name);

    size_t count = min_u64(names.count, limit);
    for (size_t i = 0; i < count; i++)
        out[i] = describe(names.items[i], store_find(&engine->store, namespace, names.items[i]));
    arena_free(&arena);
    return count;
}

static struct change *delete_durable(struct engine *engine, const char *namespace, const char *name)
{
    struct version *absence = version_create(&(struct array_type){0});
    absence->absent = true;
    store_put(&engine->store, namespace, name, absence);
    struct change *change = change_begin(engine->journal, namespace);
    change_add(change, name, absence);
    version_release(absence);
    change_submit(change, NULL, NULL);
    return change;
}

enum status buffer_delete(struct engine *engine, const char *namespace, const char *name,
                          struct change **change, struct error *err)
{
    struct version *version = NULL;
    TRY(store_require(&engine->store, namespace, name, &version, err));
    if (version->keeping == KEEP_NOTHING)
        store_remove(&engine->store, namespace, name);
    else if (change)
        *change = delete_durable(engine, namespace, name);
    else
        change_release(delete_durable(engine, namespace, name));
    return STATUS_OK;
}
