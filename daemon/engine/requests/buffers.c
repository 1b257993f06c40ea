/* The store, as requests see it. */
#include "engine/requests/buffers.h"

#include "engine/internal.h"

static struct buffer_info describe(const char *name, const struct version *version)
{
    struct buffer_info info = {.name = name, .type = version->type, .state = BUFFER_PENDING};
    info.durable = version->durability == DURABILITY_ON_DISK;
    info.ttl_ns = version->ttl_ns;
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

size_t buffer_list(struct engine *engine, const char *namespace, const char *after,
                   struct buffer_info *out, size_t limit)
{
    size_t count = 0;
    struct version *version = NULL;
    while (count < limit && (after = store_name_after(&engine->store, namespace, after, &version)))
        out[count++] = describe(after, version);
    return count;
}

static struct commit *delete_durable(struct engine *engine, const char *namespace, const char *name)
{
    struct version *absence = version_create(&(struct array_type){0});
    absence->absent = true;
    store_put(&engine->store, namespace, name, absence);
    struct commit *change = commit_begin(engine->commit_queue, namespace);
    commit_add(change, name, absence);
    version_release(absence);
    commit_submit(change, NULL, NULL);
    return change;
}

enum status buffer_delete(struct engine *engine, const char *namespace, const char *name,
                          struct commit **change, struct error *err)
{
    struct version *version = NULL;
    TRY(store_require(&engine->store, namespace, name, &version, err));
    if (version->durability == DURABILITY_NONE)
        store_remove(&engine->store, namespace, name);
    else if (change)
        *change = delete_durable(engine, namespace, name);
    else
        commit_release(delete_durable(engine, namespace, name));
    return STATUS_OK;
}
