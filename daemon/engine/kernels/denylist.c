/* A ring of keys, searched only when a kernel is about to be built. */
#include "engine/kernels/denylist.h"

#include <string.h>

#include "base/system/numeric.h"

static bool holds(const struct denylist *denylist, const struct digest *key)
{
    size_t count = min_u64(denylist->added, DENYLIST_SIZE);
    for (size_t i = 0; i < count; i++)
        if (memcmp(&denylist->keys[i], key, sizeof *key) == 0)
            return true;
    return false;
}

void denylist_add(struct denylist *denylist, const struct digest *key)
{
    if (!denylist || holds(denylist, key))
        return;
    denylist->keys[denylist->added % DENYLIST_SIZE] = *key;
    denylist->added++;
}

enum status denylist_check(const struct denylist *denylist, const struct digest *key,
                           struct error *err)
{
    if (!denylist || !holds(denylist, key))
        return STATUS_OK;
    return error_set(
        err, STATUS_INVALID_ARGUMENT,
        "this kernel is refused, because the device hung or was lost while it ran; change its "
        "source so that each run ends within --hang-timeout, or have the daemon "
        "stopped and started");
}
