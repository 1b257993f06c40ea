/* Builds the pipeline once on a device of the child's own, where a crash harms nobody. */
#include <stdlib.h>

#include "compiler/build.h"
#include "gpu/pipeline.h"

static enum status try_pipeline(struct gpu *gpu, struct module *module, struct error *err)
{
    struct blob cache = {0};
    const struct pipeline_params params = {.name = "trial",
                                           .spirv = module->spirv.bytes,
                                           .spirv_bytes = module->spirv.size,
                                           .interface = &module->interface,
                                           .cache_after = &cache};
    struct pipeline *pipeline = NULL;
    enum status status = pipeline_create(gpu, &params, &pipeline, err);
    if (status != STATUS_OK && status != STATUS_OUT_OF_MEMORY)
        return err->status = STATUS_COMPILE_ERROR;
    TRY(status);

    module->pipeline_cache =
        (struct blob){arena_copy(&module->arena, cache.bytes, cache.size), cache.size};
    free(cache.bytes);
    pipeline_destroy(gpu, pipeline);
    return status;
}

enum status build_trial(const struct target *target, struct module *module, struct error *err)
{
    struct gpu *gpu = NULL;
    if (gpu_open(target->identity, &gpu, err) != STATUS_OK)
        return err->status = STATUS_UNAVAILABLE;
    if (!target->subgroups)
        gpu_turn_off(gpu, FEATURE_SUBGROUPS, "the daemon does without them");
    enum status status = try_pipeline(gpu, module, err);
    gpu_close(gpu);
    return status;
}
