/* Builds compute pipelines from SPIR-V. */
#include "gpu/pipeline.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/system/alloc.h"
#include "base/system/log.h"
#include "gpu/internal.h"
#include "gpu/subgroups.h"

enum { MAX_STATISTICS = 32 };

/* Logs registers, spills and shared memory, for whoever is tuning a kernel. */
static void log_statistics(const struct gpu *gpu, VkPipeline pipeline, const char *name)
{
    const VkPipelineInfoKHR whole = {.sType = VK_STRUCTURE_TYPE_PIPELINE_INFO_KHR,
                                     .pipeline = pipeline};
    PFN_vkGetPipelineExecutablePropertiesKHR list_executables =
        INSTANCE_FUNCTION(gpu->instance.handle, vkGetPipelineExecutablePropertiesKHR);
    uint32_t executables = 0;
    if (list_executables(gpu->device, &whole, &executables, NULL) != VK_SUCCESS || executables == 0)
        return;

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

enum status layout_create(const struct gpu *gpu, const VkDescriptorSetLayout *sets,
                          uint32_t set_count, VkPipelineLayout *out, struct error *err)
{
    const VkPipelineLayoutCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
        .setLayoutCount = set_count,
        .pSetLayouts = sets,
        .pushConstantRangeCount = 1,
        .pPushConstantRanges =
            &(VkPushConstantRange){.stageFlags = VK_SHADER_STAGE_COMPUTE_BIT,
                                   .size = gpu->adapter.caps.push_constant_bytes},
    };
    return RESULT_CREATED(vkCreatePipelineLayout(gpu->device, &info, NULL, out), *out,
                          "create a pipeline layout", err);
}

static enum status create_set_layout(const struct gpu *gpu, const struct interface *interface,
                                     uint32_t group, VkDescriptorSetLayout *out, struct error *err)
{
    VkDescriptorSetLayoutBinding rows[MAX_BINDINGS];
    VkDescriptorSetLayoutCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .pBindings = rows};
    for (size_t i = 0; i < interface->binding_count; i++) {
        const struct binding *binding = &interface->bindings[i];
        if (binding->group == group)
            rows[info.bindingCount++] = (VkDescriptorSetLayoutBinding){
                .binding = binding->index,
                .descriptorType = descriptor_type(binding),
                .descriptorCount = 1,
                .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT,
            };
    }
    return RESULT_CREATED(vkCreateDescriptorSetLayout(gpu->device, &info, NULL, out), *out,
                          "lay out a kernel's bindings", err);
}

static enum status lay_out(const struct gpu *gpu, const struct interface *interface,
                           struct pipeline *pipeline, struct error *err)
{
    if (!interface) {
        pipeline->layout = gpu->layout;
        return STATUS_OK;
    }
    size_t count = interface->binding_count;
    pipeline->set_count = count ? interface->bindings[count - 1].group + 1 : 0;
    assert(count <= MAX_BINDINGS && pipeline->set_count <= MAX_GROUPS);
    for (uint32_t group = 0; group < pipeline->set_count; group++)
        TRY(create_set_layout(gpu, interface, group, &pipeline->sets[group], err));
    return layout_create(gpu, pipeline->sets, pipeline->set_count, &pipeline->layout, err);
}

/* A cache only saves time, so there is simply none if the driver refuses. */
static VkPipelineCache open_cache(const struct gpu *gpu, const struct pipeline_params *params)
{
    const VkPipelineCacheCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
        .initialDataSize = params->cache.size,
        .pInitialData = params->cache.bytes,
    };
    VkPipelineCache cache = VK_NULL_HANDLE;
    bool wanted = params->cache.size || params->cache_after;
    return wanted && vkCreatePipelineCache(gpu->device, &info, NULL, &cache) == VK_SUCCESS
               ? cache
               : VK_NULL_HANDLE;
}

static struct blob read_cache(const struct gpu *gpu, VkPipelineCache cache)
{
    struct blob blob = {0};
    if (!cache || vkGetPipelineCacheData(gpu->device, cache, &blob.size, NULL) != VK_SUCCESS)
        return (struct blob){0};
    blob.bytes = alloc_zeroed(blob.size, 1);
    if (vkGetPipelineCacheData(gpu->device, cache, &blob.size, blob.bytes) != VK_SUCCESS)
        blob.size = 0;
    return blob;
}

/* Before SPIR-V 1.6, the flag alone also holds subgroups at the size that the device reports. */
static VkPipelineShaderStageCreateFlags subgroup_flags(const struct caps *caps,
                                                       const struct pipeline_params *params)
{
    uint32_t width = params->interface ? params->interface->workgroup_size[0] : params->threads;
    bool full = subgroups_must_be_full(caps, width, params->spirv,
                                       params->spirv_bytes / sizeof *params->spirv);
    return full ? VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT : 0;
}

/* A feature that the self-test has turned off is not asked for. */
static struct float_controls controls_in_use(const struct adapter *adapter)
{
    struct float_controls controls = adapter->float_controls;
    if (!caps_has(&adapter->caps, FEATURE_PRESERVE_NAN))
        controls.special_values = 0;
    if (!caps_has(&adapter->caps, FEATURE_SUBNORMALS))
        controls.subnormals = 0;
    if (!caps_has(&adapter->caps, FEATURE_F16_ROUNDING))
        controls.round_to_even = 0;
    return controls;
}

/* A user's kernel keeps the float controls that its author declared. */
static enum status load_module(const struct gpu *gpu, const struct pipeline_params *params,
                               VkShaderModule *out, struct error *err)
{
    struct blob declared = {0};
    if (!params->interface)
        declared = float_controls_declare(params->spirv, params->spirv_bytes / sizeof(uint32_t),
                                          controls_in_use(&gpu->adapter));
    const VkShaderModuleCreateInfo source = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
        .codeSize = declared.bytes ? declared.size : params->spirv_bytes,
        .pCode = declared.bytes ? declared.bytes : params->spirv,
    };
    VkResult result = vkCreateShaderModule(gpu->device, &source, NULL, out);
    free(declared.bytes);
    return result_check(result, "load a kernel", err);
}

static enum status compile(const struct gpu *gpu, const struct pipeline_params *params,
                           VkPipelineCache cache, struct pipeline *pipeline, struct error *err)
{
    VkShaderModule module = VK_NULL_HANDLE;
    TRY(load_module(gpu, params, &module, err));

    /* Bounds checks are on for the whole device, and our own kernels have no use for them. */
    const VkPipelineRobustnessCreateInfoEXT unchecked = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_ROBUSTNESS_CREATE_INFO_EXT,
        .storageBuffers = VK_PIPELINE_ROBUSTNESS_BUFFER_BEHAVIOR_DISABLED_EXT,
        .uniformBuffers = VK_PIPELINE_ROBUSTNESS_BUFFER_BEHAVIOR_DISABLED_EXT,
    };
    bool statistics = gpu->adapter.reports_statistics && log_enabled(LOG_DEBUG);
    const VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .pNext = !params->interface && gpu->adapter.robust_by_pipeline ? &unchecked : NULL,
        .flags = statistics ? VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR : 0,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .flags = subgroup_flags(&gpu->adapter.caps, params),
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module,
                  .pName = "main"},
        .layout = pipeline->layout,
    };
    VkResult result =
        vkCreateComputePipelines(gpu->device, cache, 1, &info, NULL, &pipeline->handle);
    vkDestroyShaderModule(gpu->device, module, NULL);
    TRY(result_check(result, "build a kernel's pipeline", err));

    if (statistics)
        log_statistics(gpu, pipeline->handle, params->name);
    return STATUS_OK;
}

enum status pipeline_create(struct gpu *gpu, const struct pipeline_params *params,
                            struct pipeline **out, struct error *err)
{
    struct pipeline *pipeline = NEW(struct pipeline);
    VkPipelineCache cache = open_cache(gpu, params);
    enum status status = lay_out(gpu, params->interface, pipeline, err);
    if (status == STATUS_OK)
        status = compile(gpu, params, cache, pipeline, err);
    if (status == STATUS_OK && params->cache_after)
        *params->cache_after = read_cache(gpu, cache);
    vkDestroyPipelineCache(gpu->device, cache, NULL);

    if (status == STATUS_OK)
        *out = pipeline;
    else
        pipeline_destroy(gpu, pipeline);
    return status;
}

void pipeline_destroy(struct gpu *gpu, struct pipeline *pipeline)
{
    if (!pipeline)
        return;
    vkDestroyPipeline(gpu->device, pipeline->handle, NULL);
    if (pipeline->layout != gpu->layout)
        vkDestroyPipelineLayout(gpu->device, pipeline->layout, NULL);
    for (uint32_t group = 0; group < pipeline->set_count; group++)
        vkDestroyDescriptorSetLayout(gpu->device, pipeline->sets[group], NULL);
    free(pipeline);
}
