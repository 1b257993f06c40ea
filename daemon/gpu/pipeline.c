/* Builds compute pipelines from SPIR-V. */
#include "gpu/pipeline.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/log.h"
#include "gpu/internal.h"

enum { MAX_STATISTICS = 32 };

/* Registers, spills and shared memory, for whoever is tuning a kernel. */
static void log_statistics(const struct gpu *gpu, VkPipeline pipeline, const char *name)
{
    VkPipelineExecutableStatisticKHR rows[MAX_STATISTICS] = {0};
    for (size_t i = 0; i < MAX_STATISTICS; i++)
        rows[i].sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR;
    const VkPipelineExecutableInfoKHR info = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, .pipeline = pipeline};
    PFN_vkGetPipelineExecutableStatisticsKHR list =
        INSTANCE_FUNCTION(gpu->instance.handle, vkGetPipelineExecutableStatisticsKHR);
    uint32_t count = MAX_STATISTICS;
    if (list(gpu->device, &info, &count, rows) < 0)
        return;

    struct text line = {0};
    for (uint32_t i = 0; i < count; i++)
        if (rows[i].format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR)
            text_printf(&line, ", %s %" PRIu64, rows[i].name, rows[i].value.u64);
    log_write(LOG_DEBUG, "pipeline %s%s", name, alloc_checked_text(&line));
    text_free(&line);
}

enum status pipeline_create(struct gpu *gpu, const struct pipeline_params *params,
                            struct pipeline **out, struct error *err)
{
    const VkShaderModuleCreateInfo source = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
        .codeSize = params->spirv_bytes,
        .pCode = params->spirv,
    };
    VkShaderModule module = VK_NULL_HANDLE;
    TRY(result_check(vkCreateShaderModule(gpu->device, &source, NULL, &module), "load a kernel",
                     err));

    /* Before SPIR-V 1.6, this flag alone also holds subgroups at the size that the device reports.
     */
    const struct caps *caps = &gpu->adapter.caps;
    bool full = caps_has(caps, FEATURE_SUBGROUPS) && params->threads % caps->subgroup_size == 0;
    bool statistics = gpu->adapter.reports_statistics && log_enabled(LOG_DEBUG);
    const VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .flags = statistics ? VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR : 0,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .flags = full ? VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT : 0,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module,
                  .pName = "main"},
        .layout = gpu->layout,
    };
    VkPipeline handle = VK_NULL_HANDLE;
    VkResult result =
        vkCreateComputePipelines(gpu->device, VK_NULL_HANDLE, 1, &info, NULL, &handle);
    vkDestroyShaderModule(gpu->device, module, NULL);
    TRY(result_check(result, "build a kernel's pipeline", err));

    if (statistics)
        log_statistics(gpu, handle, params->name);
    *out = NEW(struct pipeline);
    (*out)->handle = handle;
    return STATUS_OK;
}

void pipeline_destroy(struct gpu *gpu, struct pipeline *pipeline)
{
    if (!pipeline)
        return;
    vkDestroyPipeline(gpu->device, pipeline->handle, NULL);
    free(pipeline);
}
