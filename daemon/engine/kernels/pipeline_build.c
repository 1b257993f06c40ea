/* Gets a kernel's SPIR-V from shader/, and has the driver make a pipeline of it. */
#include "engine/kernels/pipeline_build.h"

#include <stdlib.h>

#include "base/system/clock.h"
#include "base/system/log.h"

/* The driver's cache for each pipeline is kept beside its SPIR-V. */
static enum status make_pipeline(struct kernel_build *build, const struct build_tools *tools,
                                 struct blob spirv, struct error *err)
{
    struct text subject = {0};
    text_append(&subject, tools->limits.caps->identity);
    text_append_bytes(&subject, spirv.bytes, spirv.size);
    struct digest key = digest_finish(&subject);

    struct blob fresh = {0};
    struct pipeline_params params = {.name = build->built_in.name,
                                     .spirv = spirv.bytes,
                                     .spirv_bytes = spirv.size,
                                     .threads = build->built_in.threads};
    if (!shaders_load(tools->shaders, &key, &params.cache))
        params.cache_after = &fresh;
    enum status status = pipeline_create(tools->gpu, &params, &build->pipeline, err);
    if (fresh.size > 0)
        shaders_store(tools->shaders, &key, fresh);
    free(fresh.bytes);
    free(params.cache.bytes);
    return status;
}

static enum status make_built_in(struct kernel_build *build, const struct build_tools *tools,
                                 struct error *err)
{
    const struct plan_kernel *source = &build->built_in;
    struct blob spirv = {0};
    enum status status =
        shaders_get(tools->shaders, source->file, source->prelude, &spirv, &build->from_disk, err);
    if (status == STATUS_OK)
        status = make_pipeline(build, tools, spirv, err);
    free(spirv.bytes);
    if (status != STATUS_OK)
        log_write(LOG_ERROR, "%s", err->detail);
    return status;
}

static enum status make_user_kernel(struct kernel_build *build, const struct build_tools *tools,
                                    struct error *err)
{
    const struct module *module = &build->module;
    TRY(module_build(tools->shaders, &tools->limits, build->user, &build->module, err));
    build->from_disk = module->from_disk;
    if (module->spirv.size == 0)
        return STATUS_OK;
    const struct pipeline_params params = {.name = "a user's kernel",
                                           .spirv = module->spirv.bytes,
                                           .spirv_bytes = module->spirv.size,
                                           .interface = &module->interface,
                                           .cache = module->driver_cache};
    return pipeline_create(tools->gpu, &params, &build->pipeline, err);
}

void build_run(struct kernel_build *build, const struct build_tools *tools)
{
    uint64_t start_ns = clock_ns();
    build->status = (build->user ? make_user_kernel : make_built_in)(build, tools, &build->error);
    if (build->status == STATUS_OK)
        log_write(LOG_DEBUG, "built %s from %s in %.0f ms",
                  build->user ? "a user's kernel" : build->built_in.name,
                  build->from_disk ? "the disk cache" : "source", ns_to_ms(clock_ns() - start_ns));
}
