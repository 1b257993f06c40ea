/* What the files of gpu/ share. Vulkan's types go no further than this folder. */
#pragma once

#include <vulkan/vulkan.h>

#include "gpu/device.h"
#include "gpu/queue.h"

#define INSTALL_ADVICE                                                                             \
    "Install your GPU's Vulkan driver, or mesa-vulkan-drivers to run on the CPU. NVIDIA's also "   \
    "needs the glvnd libraries (libegl1, libglvnd0, libgl1), which containers often lack"

#define INSTANCE_FUNCTION(instance, name) ((PFN_##name)vkGetInstanceProcAddr(instance, #name))

struct instance {
    VkInstance handle;
    VkDebugUtilsMessengerEXT messenger;
};

/* A physical device, examined. */
struct adapter {
    VkPhysicalDevice handle;
    struct caps caps;
    uint32_t api_version;
    const char *unusable; /* What it lacks, or NULL. */
    VkPhysicalDeviceMemoryProperties memory;
    uint32_t queue_families[2]; /* By queue_kind. */
    uint32_t queue_count;
    uint32_t timestamp_bits;
    double timestamp_period_ns;
    bool reports_statistics; /* The driver tells a pipeline's registers and the like. */
};

struct gpu {
    struct instance instance;
    struct adapter adapter;
    VkDevice device;
    VkPipelineLayout layout; /* Of every pipeline: push constants and nothing else. */
};

struct pipeline {
    VkPipeline handle;
};

MUST_USE enum status instance_create(struct instance *out, struct error *err);
/* Accepts one that is zeroed or half made. */
void instance_destroy(struct instance *instance);

void adapter_examine(VkInstance instance, VkPhysicalDevice handle, struct adapter *out);

struct buffer_place {
    VkBuffer buffer;
    VkDeviceSize offset;
};

struct buffer_place extent_place(struct extent extent);

/* STATUS_OK for VK_SUCCESS; else an error that says what we were `doing`: "create a pipeline". */
MUST_USE enum status result_check(VkResult result, const char *doing, struct error *err);

/* Puts `item`, a Vulkan struct, into the pNext chain of `head`. */
static inline void chain_add(void *head, void *item)
{
    VkBaseOutStructure *first = head;
    VkBaseOutStructure *added = item;
    added->pNext = first->pNext;
    first->pNext = added;
}
