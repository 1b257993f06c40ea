/* Allocates sets from pools that are only ever reset whole, so drivers can bump a pointer. */
#include "gpu/descriptors.h"

#include <stdlib.h>
#include <string.h>

#include "base/system/alloc.h"

/* A pool's descriptors of each type. No set is empty, so this bounds its sets too. */
enum { POOL_DESCRIPTORS = 1024 };

static enum status add_pool(const struct gpu *gpu, struct descriptors *descriptors,
                            struct error *err)
{
    const VkDescriptorPoolSize sizes[] = {{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, POOL_DESCRIPTORS},
                                          {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, POOL_DESCRIPTORS}};
    const VkDescriptorPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                             .maxSets = POOL_DESCRIPTORS,
                                             .poolSizeCount = COUNT_OF(sizes),
                                             .pPoolSizes = sizes};
    VkDescriptorPool pool = VK_NULL_HANDLE;
    TRY(result_check(vkCreateDescriptorPool(gpu->device, &info, NULL, &pool),
                     "create a descriptor pool", err));
    descriptors->pools = (VkDescriptorPool *)alloc_resize(
        (void *)descriptors->pools, descriptors->pool_count + 1, sizeof(VkDescriptorPool));
    descriptors->pools[descriptors->pool_count++] = pool;
    return STATUS_OK;
}

static enum status take_set(const struct gpu *gpu, struct descriptors *descriptors,
                            VkDescriptorSetLayout layout, uint32_t count, VkDescriptorSet *out,
                            struct error *err)
{
    if (descriptors->pools_used == 0 || descriptors->taken + count > POOL_DESCRIPTORS) {
        if (descriptors->pools_used == descriptors->pool_count)
            TRY(add_pool(gpu, descriptors, err));
        descriptors->pools_used++;
        descriptors->taken = 0;
    }
    descriptors->taken += count;
    const VkDescriptorSetAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
        .descriptorPool = descriptors->pools[descriptors->pools_used - 1],
        .descriptorSetCount = 1,
        .pSetLayouts = &layout,
    };
    return result_check(vkAllocateDescriptorSets(gpu->device, &info, out),
                        "allocate a kernel's descriptors", err);
}

/* A range cannot be empty, but a null descriptor has no length, and reads as zeros. */
static VkDescriptorBufferInfo describe(struct extent extent)
{
    if (extent.size == 0)
        return (VkDescriptorBufferInfo){.range = VK_WHOLE_SIZE};
    struct buffer_offset place = extent_in_buffer(extent);
    return (VkDescriptorBufferInfo){place.buffer, place.offset, extent.size};
}

static void fill_set(const struct gpu *gpu, VkDescriptorSet set, const struct binding *bindings,
                     const struct access *accesses, uint32_t count)
{
    VkDescriptorBufferInfo buffers[MAX_BINDINGS];
    VkWriteDescriptorSet writes[MAX_BINDINGS];
    for (uint32_t i = 0; i < count; i++) {
        buffers[i] = describe(accesses[i].extent);
        writes[i] = (VkWriteDescriptorSet){
            .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
            .dstSet = set,
            .dstBinding = bindings[i].index,
            .descriptorCount = 1,
            .descriptorType = descriptor_type(&bindings[i]),
            .pBufferInfo = &buffers[i],
        };
    }
    vkUpdateDescriptorSets(gpu->device, count, writes, 0, NULL);
}

/* Records the dispatch's bindings, and returns whether they differ from the last ones. */
static bool note_bindings(struct descriptors *descriptors, const struct user_dispatch *dispatch)
{
    bool differs = descriptors->pipeline != dispatch->pipeline;
    descriptors->pipeline = dispatch->pipeline;
    for (size_t i = 0; i < dispatch->interface->binding_count; i++) {
        const struct extent *extent = &dispatch->accesses[i].extent;
        differs |= memcmp(&descriptors->extents[i], extent, sizeof *extent) != 0;
        descriptors->extents[i] = *extent;
    }
    return differs;
}

enum status descriptors_bind(const struct gpu *gpu, struct descriptors *descriptors,
                             VkCommandBuffer commands, const struct user_dispatch *dispatch,
                             struct error *err)
{
    if (!note_bindings(descriptors, dispatch))
        return STATUS_OK;
    const struct binding *bindings = dispatch->interface->bindings;
    const struct pipeline *pipeline = dispatch->pipeline;
    uint32_t total = (uint32_t)dispatch->interface->binding_count;
    for (uint32_t first = 0, end = 0; first < total; first = end) {
        uint32_t group = bindings[first].group;
        while (end < total && bindings[end].group == group)
            end++;
        VkDescriptorSet set = VK_NULL_HANDLE;
        TRY(take_set(gpu, descriptors, pipeline->sets[group], end - first, &set, err));
        fill_set(gpu, set, &bindings[first], &dispatch->accesses[first], end - first);
        vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->layout, group,
                                1, &set, 0, NULL);
    }
    return STATUS_OK;
}

void descriptors_reset(const struct gpu *gpu, struct descriptors *descriptors)
{
    descriptors->pipeline = NULL;
    while (descriptors->pools_used > 0)
        vkResetDescriptorPool(gpu->device, descriptors->pools[--descriptors->pools_used], 0);
}

void descriptors_free(const struct gpu *gpu, struct descriptors *descriptors)
{
    for (size_t i = 0; i < descriptors->pool_count; i++)
        vkDestroyDescriptorPool(gpu->device, descriptors->pools[i], NULL);
    free((void *)descriptors->pools);
}
