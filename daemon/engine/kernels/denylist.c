/* A ring of keys, searched only when a kernel is about to be built. */
#include "engine/kernels/denylist.h"

#include <string.h>

#include "base/system/numeric.h"

static bool holds(const struct hung_kernels *hung, const struct digest *key)
{
    size_t count = min_u64(hung->added, HUNG_KEPT);
    for (size_t i = 0; i < count; i++)
        if (memcmp(&hung->keys[i], key, sizeof *key) == 0)
            return true;
    return false;
}

void hung_add(struct hung_kernels *hung, const struct digest *key)
{
    if (!hung || holds(hung, key))
        return;
    hung->keys[hung->added % HUNG_KEPT] = *key;
    hung->added++;
}

enum status hung_check(const struct hung_kernels *hung, const struct digest *key, struct error *err)
{
    if (!hung || !holds(hung, key))
        return STATUS_OK;
    return error_set(
        err, STATUS_INVALID_ARGUMENT,
        "this kernel is refused, because the device hung or was lost while it ran; change its "
        "source so that each run ends within --hang-timeout, or have the daemon "
        "stopped and started");
}
