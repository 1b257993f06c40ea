/* Describes, lists and deletes named buffers. */
#include "engine/requests/buffers.h"

#include "engine/requests/buffer_service.h"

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

enum status buffer_info(const struct buffer_service *service, const char *namespace,
                        const char *name, struct buffer_info *out, struct error *err)
{
    struct version *version = NULL;
    TRY(store_require(service->store, namespace, name, &version, err));
    *out = describe(name, version);
    return STATUS_OK;
}

size_t buffer_list(const struct buffer_service *service, const char *namespace, const char *after,
                   struct buffer_info *out, size_t limit)
{
    size_t count = 0;
    struct version *version = NULL;
    while (count < limit && (after = store_name_after(service->store, namespace, after, &version)))
        out[count++] = describe(after, version);
    return count;
}

uint64_t buffer_tag(const struct buffer_service *service, const char *namespace, const char *name)
{
    struct version *version = store_find(service->store, namespace, name);
    return version ? version_tag(version) : 0;
}

enum status buffer_delete(const struct buffer_service *service, const char *namespace,
                          const char *name, struct commit **out, struct error *err)
{
    struct version *version = NULL;
    TRY(store_require(service->store, namespace, name, &version, err));
    if (version->durability == DURABILITY_NONE) {
        store_remove(service->store, namespace, name);
        return STATUS_OK;
    }
    struct version *absence = version_create_absent();
    store_put(service->store, namespace, name, absence);
    struct commit *commit = commit_begin(service->commits, namespace);
    commit_add(commit, name, absence);
    version_release(absence);
    commit_submit(commit, NULL, NULL);
    if (out)
        *out = commit;
    else
        commit_release(commit);
    return STATUS_OK;
}
