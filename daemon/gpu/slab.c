/* A slab is one Vulkan allocation with one buffer over all of it. */
#include <limits.h>
#include <stdlib.h>

#include "base/system/alloc.h"
#include "gpu/internal.h"

/* Kernels rely on this alignment, and some drivers align a buffer's address to less. */
enum { ADDRESS_ALIGNMENT = 256 };

struct vulkan_slab {
    struct slab slab; /* It comes first, so that a pointer to it can be cast back. */
    VkBuffer buffer;
    VkDeviceMemory memory;
    uint64_t padding; /* Bytes of the buffer before the slab's first. */
};

static const struct {
    VkMemoryPropertyFlags required, preferred, avoided;
} memory_flags[] = {
    [SLAB_DEVICE] = {VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT},
    /* The host reads uncached memory many times more slowly. */
    [SLAB_HOST] = {VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
                   VK_MEMORY_PROPERTY_HOST_CACHED_BIT, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT},
};

/* Memory with these flags needs features that we do not enable. */
#define FORBIDDEN_FLAGS                                                                            \
    (VK_MEMORY_PROPERTY_PROTECTED_BIT | VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD)

/* Vulkan promises that every buffer can have a type of each kind, and lists the faster first. */
static uint32_t choose_memory_type(const VkPhysicalDeviceMemoryProperties *memory, uint32_t allowed,
                                   enum slab_kind kind)
{
    uint32_t best = 0;
    int best_score = INT_MIN;
    for (uint32_t i = 0; i < memory->memoryTypeCount; i++) {
        VkMemoryPropertyFlags flags = memory->memoryTypes[i].propertyFlags;
        if (!(allowed >> i & 1) || (flags & (memory_flags[kind].required | FORBIDDEN_FLAGS)) !=
                                       memory_flags[kind].required)
            continue;
        int score = 2 * ((flags & memory_flags[kind].preferred) != 0) -
                    ((flags & memory_flags[kind].avoided) != 0);
        if (score > best_score) {
            best = i;
            best_score = score;
        }
    }
    return best;
}

static enum status allocate(struct gpu *gpu, enum slab_kind kind, struct vulkan_slab *made,
                            struct error *err)
{
    const VkBufferCreateInfo buffer = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = made->slab.size + ADDRESS_ALIGNMENT,
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
                 VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT |
                 VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT,
        .sharingMode =
            gpu->adapter.queue_count > 1 ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE,
        .queueFamilyIndexCount = gpu->adapter.queue_count,
        .pQueueFamilyIndices = gpu->adapter.queue_families,
    };
    TRY(RESULT_CREATED(vkCreateBuffer(gpu->device, &buffer, NULL, &made->buffer), made->buffer,
                       "create a buffer", err));

    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(gpu->device, made->buffer, &needs);
    const VkMemoryAllocateInfo memory = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .pNext = &(VkMemoryAllocateFlagsInfo){.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                              .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT},
        .allocationSize = needs.size,
        .memoryTypeIndex = choose_memory_type(&gpu->adapter.memory, needs.memoryTypeBits, kind),
    };
    /* Asking for more than a whole heap is undefined behaviour in Vulkan, not an error. */
    const VkPhysicalDeviceMemoryProperties *heaps = &gpu->adapter.memory;
    if (needs.size > heaps->memoryHeaps[heaps->memoryTypes[memory.memoryTypeIndex].heapIndex].size)
        return result_check(VK_ERROR_OUT_OF_DEVICE_MEMORY, "allocate", err);
    TRY(RESULT_CREATED(vkAllocateMemory(gpu->device, &memory, NULL, &made->memory), made->memory,
                       "allocate", err));
    TRY(result_check(vkBindBufferMemory(gpu->device, made->buffer, made->memory, 0), "bind memory",
                     err));

    const VkBufferDeviceAddressInfo where = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                             .buffer = made->buffer};
    uint64_t address = vkGetBufferDeviceAddress(gpu->device, &where);
    made->padding = -address % ADDRESS_ALIGNMENT;
    made->slab.address = address + made->padding;
    if (kind == SLAB_DEVICE)
        return STATUS_OK;

    void *mapped = NULL;
    TRY(result_check(vkMapMemory(gpu->device, made->memory, 0, VK_WHOLE_SIZE, 0, &mapped),
                     "map memory", err));
    made->slab.mapped = (char *)mapped + made->padding;
    return STATUS_OK;
}

enum status slab_create(struct gpu *gpu, enum slab_kind kind, uint64_t size, struct slab **out,
                        struct error *err)
{
    static _Atomic uint64_t last_serial;
    struct vulkan_slab *made = NEW(struct vulkan_slab);
    made->slab.serial = ++last_serial;
    made->slab.size = size;
    enum status status = allocate(gpu, kind, made, err);
    if (status == STATUS_OK)
        *out = &made->slab;
    else
        slab_destroy(gpu, &made->slab);
    return status;
}

void slab_destroy(struct gpu *gpu, struct slab *slab)
{
    if (!slab)
        return;
    struct vulkan_slab *made = (struct vulkan_slab *)slab;
    vkDestroyBuffer(gpu->device, made->buffer, NULL);
    vkFreeMemory(gpu->device, made->memory, NULL);
    free(made);
}

struct buffer_offset extent_in_buffer(struct extent extent)
{
    const struct vulkan_slab *made = (const struct vulkan_slab *)extent.slab;
    return (struct buffer_offset){made->buffer, made->padding + extent.offset};
}
