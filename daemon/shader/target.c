/* Checks a kernel's interface against the device's limits. */
#include "shader/target.h"

#include <string.h>

/* Debian 12's lavapipe is known to end long loops early, even if the self-test has not run. */
static bool cuts_loops(const struct caps *caps)
{
    static const char known[] = "llvmpipe Mesa 22.";
    return !caps_has(caps, FEATURE_LONG_LOOPS) || strncmp(caps->driver, known, strlen(known)) == 0;
}

struct target target_of(const struct caps *caps)
{
    return (struct target){.identity = caps->identity,
                           .user = caps->user,
                           .shared_bytes = caps->shared_memory_bytes,
                           .push_bytes = caps->push_constant_bytes,
                           .subgroups = caps_has(caps, FEATURE_SUBGROUPS),
                           .cuts_loops = cuts_loops(caps)};
}

static enum status check_workgroup(const struct user_caps *user, const uint32_t size[3],
                                   struct error *err)
{
    const uint32_t *most = user->max_workgroup_size;
    bool fits = (double)size[0] * size[1] * size[2] <= user->max_workgroup_threads;
    for (size_t axis = 0; axis < 3; axis++)
        fits = fits && size[axis] >= 1 && size[axis] <= most[axis];
    if (fits)
        return STATUS_OK;
    return error_set(err, STATUS_UNSUPPORTED,
                     "the workgroup size is %u x %u x %u; this device takes from 1 x 1 x 1 to "
                     "%u x %u x %u, and at most %u invocations in all",
                     size[0], size[1], size[2], most[0], most[1], most[2],
                     user->max_workgroup_threads);
}

static enum status check_binding(const struct user_caps *user, const struct binding *binding,
                                 struct error *err)
{
    if (binding->group >= user->max_groups || binding->index >= BINDING_INDEX_END)
        return error_set(err, STATUS_UNSUPPORTED,
                         "\"%.64s\" is binding %u of group %u; number groups from 0 to %u, and "
                         "bindings from 0 to %d",
                         binding->name, binding->index, binding->group, user->max_groups - 1,
                         BINDING_INDEX_END - 1);
    bool uniform = binding->kind == BINDING_UNIFORM;
    uint32_t most = uniform ? user->max_uniform_bytes : user->max_storage_bytes;
    if (binding->type->size > most)
        return error_set(err, STATUS_UNSUPPORTED,
                         "\"%.64s\" takes %u bytes, and this device binds at most %u%s",
                         binding->name, binding->type->size, most,
                         uniform ? " as a uniform block; make it a storage buffer" : "");
    if (uniform && binding->writes)
        return error_set(err, STATUS_UNSUPPORTED,
                         "the kernel writes to the uniform block \"%.64s\"; make it a storage "
                         "buffer",
                         binding->name);
    return STATUS_OK;
}

static enum status check_bindings(const struct user_caps *user, const struct interface *interface,
                                  struct error *err)
{
    size_t uniforms = 0;
    for (size_t i = 0; i < interface->binding_count; i++) {
        TRY(check_binding(user, &interface->bindings[i], err));
        uniforms += interface->bindings[i].kind == BINDING_UNIFORM;
    }
    size_t storages = interface->binding_count - uniforms;
    if (storages > user->max_storage_bindings || uniforms > user->max_uniform_bindings ||
        interface->binding_count > MAX_BINDINGS)
        return error_set(err, STATUS_UNSUPPORTED,
                         "the kernel has %zu storage and %zu uniform bindings; this device takes "
                         "%u and %u, and %d in all",
                         storages, uniforms, user->max_storage_bindings, user->max_uniform_bindings,
                         MAX_BINDINGS);
    return STATUS_OK;
}

enum status target_check(const struct target *target, const struct interface *interface,
                         struct error *err)
{
    TRY(check_workgroup(&target->user, interface->workgroup_size, err));
    if (interface->shared_bytes > target->shared_bytes)
        return error_set(err, STATUS_UNSUPPORTED,
                         "the kernel takes %u bytes of shared memory, and this device has %u",
                         interface->shared_bytes, target->shared_bytes);
    if (interface->push && interface->push->size > target->push_bytes)
        return error_set(err, STATUS_UNSUPPORTED,
                         "the push constants take %u bytes, and this device has %u; move some to "
                         "a uniform block",
                         interface->push->size, target->push_bytes);
    return check_bindings(&target->user, interface, err);
}
