/* What the files of gpu/ share. Vulkan's types go no further than this folder. */
#pragma once

#include <vulkan/vulkan.h>

#include "gpu/device.h"
#include "gpu/float_controls.h"
#include "gpu/queue.h"

#define INSTALL_ADVICE                                                                             \
    "Install your GPU's Vulkan driver, or mesa-vulkan-drivers to run on the CPU. NVIDIA's also "   \
    "needs the glvnd libraries (libegl1, libglvnd0, libgl1), which containers often lack"

#define INSTANCE_FUNCTION(instance, name) ((PFN_##name)vkGetInstanceProcAddr(instance, #name))

#define TYPE(name) VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##name

struct instance {
    VkInstance handle;
    VkDebugUtilsMessengerEXT messenger;
};

/* What a device offers, or what we turn on. An extension's struct is zeroed if it is not in use. */
struct device_features {
    VkPhysicalDeviceFeatures core;
    VkPhysicalDeviceVulkan11Features v11;
    VkPhysicalDeviceVulkan12Features v12;
    VkPhysicalDeviceSubgroupSizeControlFeatures subgroup_control;
    VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR statistics;
    VkPhysicalDeviceRobustness2FeaturesEXT robustness;
    VkPhysicalDevicePipelineRobustnessFeaturesEXT pipeline_robustness;
    VkPhysicalDeviceZeroInitializeWorkgroupMemoryFeatures zeroing;
    VkPhysicalDeviceShaderIntegerDotProductFeatures dot_product;
    VkPhysicalDeviceShaderAtomicFloatFeaturesEXT float_atomics;
#ifdef VK_KHR_cooperative_matrix
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices;
#endif
#ifdef VK_KHR_shader_bfloat16
    VkPhysicalDeviceShaderBfloat16FeaturesKHR bf16;
#endif
    /* What follows from the device's properties, and needs no turning on. */
    struct {
        VkBool32 subgroupVote, subgroupArithmetic, subgroupBallot, subgroupShuffle,
            subgroupShuffleRelative, subgroupClustered, subgroupQuad;
        VkBool32 shaderSignedZeroInfNanPreserve, shaderRoundingModeRTE;
    } implied;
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
    struct float_controls float_controls; /* What a kernel may declare. */
    uint32_t timestamp_bits;
    double timestamp_period_ns;
    bool reports_statistics; /* The driver tells a pipeline's registers and the like. */
    bool robust_by_pipeline; /* A pipeline can go without the checks on its bindings. */
};

struct gpu {
    struct instance instance;
    struct adapter adapter;
    VkDevice device;
    VkPipelineLayout layout; /* Of every built-in kernel: push constants and nothing else. */
};

struct pipeline {
    VkPipeline handle;
    /* Its push constants span caps.push_constant_bytes. A user's kernel has a layout of its own. */
    VkPipelineLayout layout;
    /* By group, up to the last that has a binding; one between may be empty. Every binding of the
     * interface is there, used or not, as a plain storage or uniform buffer. */
    VkDescriptorSetLayout sets[MAX_GROUPS];
    uint32_t set_count;
};

MUST_USE enum status instance_create(struct instance *out, struct error *err);
/* Accepts one that is zeroed or half made. */
void instance_destroy(struct instance *instance);

void adapter_examine(VkInstance instance, VkPhysicalDevice handle, struct adapter *out);

MUST_USE enum status layout_create(const struct gpu *gpu, const VkDescriptorSetLayout *sets,
                                   uint32_t set_count, VkPipelineLayout *out, struct error *err);

struct buffer_place {
    VkBuffer buffer;
    VkDeviceSize offset;
};

struct buffer_place extent_place(struct extent extent);

/* STATUS_OK for VK_SUCCESS; else an error that says what we were `doing`: "create a pipeline". */
MUST_USE enum status result_check(VkResult result, const char *doing, struct error *err);

/* The same for a call that makes `handle`. Vulkan leaves that undefined after a failure, so this
 * clears it, for the code that cleans up. */
#define RESULT_MADE(result, handle, doing, err)                                                    \
    (result_check(result, doing, err) == STATUS_OK ? STATUS_OK                                     \
                                                   : ((handle) = VK_NULL_HANDLE, (err)->status))

/* Puts `item`, a Vulkan struct, into the pNext chain of `head`. */
static inline void chain_add(void *head, void *item)
{
    VkBaseOutStructure *first = head;
    VkBaseOutStructure *added = item;
    added->pNext = first->pNext;
    first->pNext = added;
}

static inline void chain_add_as(void *head, void *item, VkStructureType type)
{
    ((VkBaseOutStructure *)item)->sType = type;
    chain_add(head, item);
}
