/* Builds the pipeline once on the child's own device, so that a driver's crash spares the
 * daemon. */
#include <stdlib.h>
#include <string.h>

#include "base/system/numeric.h"
#include "compiler/build.h"
#include "gpu/queue.h"

/* Storage buffers are empty. But some versions of lavapipe read uniforms at a dispatch, to compile
 * their values in, so those are given `zeros`. */
static struct access *dummy_bindings(struct module *module, const struct slab *zeros)
{
    const struct interface *interface = &module->interface;
    struct access *accesses = ARENA_NEW(&module->arena, struct access, interface->binding_count);
    for (size_t i = 0; i < interface->binding_count; i++)
        if (interface->bindings[i].kind == BINDING_UNIFORM)
            accesses[i].extent = (struct extent){zeros, 0, zeros->size};
    return accesses;
}

/* There are no workgroups, so none of the user's code runs. */
static enum status dispatch_nothing(struct queue *queue, const struct pipeline *pipeline,
                                    struct module *module, const struct slab *zeros,
                                    struct error *err)
{
    const struct interface *interface = &module->interface;
    uint32_t push_bytes = interface->push ? (uint32_t)round_up(interface->push->size, 4) : 0;
    const struct user_dispatch dispatch = {
        .pipeline = pipeline,
        .interface = interface,
        .accesses = dummy_bindings(module, zeros),
        .push = arena_alloc(&module->arena, push_bytes, 1),
        .push_bytes = push_bytes,
    };
    TRY(queue_begin(queue, err));
    queue_record(queue,
                 &(struct command){.kind = COMMAND_USER_DISPATCH, .user_dispatch = &dispatch});
    TRY(queue_submit(queue, err));
    uint64_t spans[QUEUE_MAX_SPANS];
    return queue_finish(queue, UINT64_MAX, spans, err);
}

/* lavapipe makes its machine code only at a pipeline's first dispatch. */
static enum status finish_compiling(struct gpu *gpu, const struct pipeline *pipeline,
                                    struct module *module, struct error *err)
{
    if (gpu_caps(gpu)->type != DEVICE_CPU)
        return STATUS_OK;
    struct slab *zeros = NULL;
    TRY(slab_create(gpu, SLAB_HOST, gpu_caps(gpu)->user.max_uniform_bytes, &zeros, err));
    memset(zeros->mapped, 0, zeros->size);
    struct queue *queue = NULL;
    enum status status = queue_create(gpu, QUEUE_COMPUTE, &queue, err);
    if (status == STATUS_OK) {
        status = dispatch_nothing(queue, pipeline, module, zeros, err);
        queue_destroy(queue);
    }
    slab_destroy(gpu, zeros);
    return status;
}

static enum status try_pipeline(struct gpu *gpu, struct module *module, struct error *err)
{
    struct blob cache = {0};
    const struct pipeline_params params = {.name = "test",
                                           .spirv = module->spirv.bytes,
                                           .spirv_bytes = module->spirv.size,
                                           .interface = &module->interface,
                                           .cache_after = &cache};
    struct pipeline *pipeline = NULL;
    enum status status = pipeline_create(gpu, &params, &pipeline, err);
    if (status != STATUS_OK && status != STATUS_OUT_OF_MEMORY)
        return err->status = STATUS_COMPILE_ERROR;
    TRY(status);

    module->driver_cache =
        (struct blob){arena_copy(&module->arena, cache.bytes, cache.size), cache.size};
    free(cache.bytes);
    status = finish_compiling(gpu, pipeline, module, err);
    pipeline_destroy(gpu, pipeline);
    return status;
}

enum status build_test_pipeline(const struct target *target, struct module *module,
                                struct error *err)
{
    struct gpu *gpu = NULL;
    struct error cause;
    if (gpu_open(target->identity, &gpu, &cause) != STATUS_OK)
        return error_set(err, STATUS_UNAVAILABLE,
                         "the compiler cannot open the device from its sandbox; if the driver has "
                         "files in an unusual place, name it in the daemon's VK_ADD_DRIVER_FILES "
                         "or LD_LIBRARY_PATH. The cause: %s",
                         cause.detail);
    if (!target->subgroups)
        gpu_turn_off(gpu, FEATURE_SUBGROUPS, "the daemon does without them");
    enum status status = try_pipeline(gpu, module, err);
    gpu_close(gpu);
    return status;
}
