/* The least that a GPU job can cost: one submission of a dispatch that is already recorded, and a
 * poll of its timeline. It shares no code with the daemon, whose faults must not raise the floor.
 */
#include <err.h>
#include <shaderc/shaderc.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <vulkan/vulkan.h>

#include "floors.h"

enum { ELEMENTS = 256, MAX_DEVICES = 16, MAX_FAMILIES = 16 };

#define VK(call) check(call, #call)

static const char kernel[] =
    "#version 450\n"
    "layout(local_size_x = 256) in;\n"
    "layout(binding = 0) buffer Values { uint values[]; };\n"
    "void main() { uint i = gl_LocalInvocationIndex; values[i] = i + 1; }\n";

struct rig {
    VkInstance instance;
    VkPhysicalDevice physical;
    uint32_t family;
    VkDevice device;
    VkQueue queue;

    VkBuffer buffer;
    VkDeviceMemory memory;
    uint32_t *values;

    VkDescriptorSetLayout set_layout;
    VkDescriptorPool set_pool;
    VkDescriptorSet set;
    VkPipelineLayout layout;
    VkPipeline pipeline;

    VkCommandPool command_pool;
    VkCommandBuffer dispatch, show_to_host;
    VkSemaphore timeline;
    uint64_t submitted;
};

static void check(VkResult result, const char *call)
{
    if (result < VK_SUCCESS)
        errx(EXIT_FAILURE, "%s gave %d", call, result);
}

static VkPhysicalDevice find_device(VkInstance instance, const char *name)
{
    VkPhysicalDevice devices[MAX_DEVICES];
    uint32_t count = MAX_DEVICES;
    VK(vkEnumeratePhysicalDevices(instance, &count, devices));
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceProperties properties;
        vkGetPhysicalDeviceProperties(devices[i], &properties);
        if (strcmp(properties.deviceName, name) == 0)
            return devices[i];
    }
    errx(EXIT_FAILURE, "no device is named '%s'", name);
}

static uint32_t find_family(VkPhysicalDevice physical)
{
    VkQueueFamilyProperties families[MAX_FAMILIES];
    uint32_t count = MAX_FAMILIES;
    vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
    /* As the daemon does, prefer a family without graphics. */
    const VkQueueFlags either = VK_QUEUE_COMPUTE_BIT | VK_QUEUE_GRAPHICS_BIT;
    for (uint32_t i = 0; i < count; i++)
        if ((families[i].queueFlags & either) == VK_QUEUE_COMPUTE_BIT)
            return i;
    for (uint32_t i = 0; i < count; i++)
        if (families[i].queueFlags & VK_QUEUE_COMPUTE_BIT)
            return i;
    errx(EXIT_FAILURE, "the device has no compute queue");
}

static void open_device(struct rig *rig, const char *name)
{
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .apiVersion = VK_API_VERSION_1_2};
    VkInstanceCreateInfo instance = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                     .pApplicationInfo = &application};
    VK(vkCreateInstance(&instance, NULL, &rig->instance));
    rig->physical = find_device(rig->instance, name);
    rig->family = find_family(rig->physical);

    VkPhysicalDeviceVulkan12Features features = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
        .timelineSemaphore = VK_TRUE};
    VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                     .queueFamilyIndex = rig->family,
                                     .queueCount = 1,
                                     .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo device = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                 .pNext = &features,
                                 .queueCreateInfoCount = 1,
                                 .pQueueCreateInfos = &queue};
    VK(vkCreateDevice(rig->physical, &device, NULL, &rig->device));
    vkGetDeviceQueue(rig->device, rig->family, 0, &rig->queue);

    VkSemaphoreTypeCreateInfo type = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                      .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    VkSemaphoreCreateInfo semaphore = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                       .pNext = &type};
    VK(vkCreateSemaphore(rig->device, &semaphore, NULL, &rig->timeline));
}

/* The host reads the values at the end. Until then they are on the device, if it allows both. */
static uint32_t find_memory_type(VkPhysicalDevice physical, uint32_t allowed)
{
    const VkMemoryPropertyFlags mappable =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    const VkMemoryPropertyFlags wishes[] = {mappable | VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
                                            mappable};
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(physical, &memory);
    for (size_t wish = 0; wish < sizeof wishes / sizeof *wishes; wish++)
        for (uint32_t i = 0; i < memory.memoryTypeCount; i++)
            if (allowed >> i & 1 &&
                (memory.memoryTypes[i].propertyFlags & wishes[wish]) == wishes[wish])
                return i;
    errx(EXIT_FAILURE, "the device has no memory that the host can map");
}

static void make_buffer(struct rig *rig)
{
    VkBufferCreateInfo buffer = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                 .size = ELEMENTS * sizeof *rig->values,
                                 .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    VK(vkCreateBuffer(rig->device, &buffer, NULL, &rig->buffer));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(rig->device, rig->buffer, &needs);
    VkMemoryAllocateInfo memory = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                   .allocationSize = needs.size,
                                   .memoryTypeIndex =
                                       find_memory_type(rig->physical, needs.memoryTypeBits)};
    VK(vkAllocateMemory(rig->device, &memory, NULL, &rig->memory));
    VK(vkBindBufferMemory(rig->device, rig->buffer, rig->memory, 0));
    void *mapped = NULL;
    VK(vkMapMemory(rig->device, rig->memory, 0, VK_WHOLE_SIZE, 0, &mapped));
    rig->values = memset(mapped, 0, buffer.size);
}

static void make_set(struct rig *rig)
{
    const VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    VkDescriptorSetLayoutBinding binding = {
        .descriptorType = type, .descriptorCount = 1, .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT};
    VkDescriptorSetLayoutCreateInfo layout = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = 1,
        .pBindings = &binding};
    VK(vkCreateDescriptorSetLayout(rig->device, &layout, NULL, &rig->set_layout));
    VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .maxSets = 1,
                                       .poolSizeCount = 1,
                                       .pPoolSizes = &(VkDescriptorPoolSize){type, 1}};
    VK(vkCreateDescriptorPool(rig->device, &pool, NULL, &rig->set_pool));
    VkDescriptorSetAllocateInfo set = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                       .descriptorPool = rig->set_pool,
                                       .descriptorSetCount = 1,
                                       .pSetLayouts = &rig->set_layout};
    VK(vkAllocateDescriptorSets(rig->device, &set, &rig->set));
    VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                  .dstSet = rig->set,
                                  .descriptorCount = 1,
                                  .descriptorType = type,
                                  .pBufferInfo =
                                      &(VkDescriptorBufferInfo){rig->buffer, 0, VK_WHOLE_SIZE}};
    vkUpdateDescriptorSets(rig->device, 1, &write, 0, NULL);
}

static VkShaderModule compile_kernel(VkDevice device)
{
    shaderc_compiler_t compiler = shaderc_compiler_initialize();
    shaderc_compilation_result_t spirv = shaderc_compile_into_spv(
        compiler, kernel, strlen(kernel), shaderc_compute_shader, "kernel", "main", NULL);
    if (shaderc_result_get_compilation_status(spirv) != shaderc_compilation_status_success)
        errx(EXIT_FAILURE, "%s", shaderc_result_get_error_message(spirv));
    VkShaderModuleCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                     .codeSize = shaderc_result_get_length(spirv),
                                     .pCode = (const void *)shaderc_result_get_bytes(spirv)};
    VkShaderModule module;
    VK(vkCreateShaderModule(device, &info, NULL, &module));
    shaderc_result_release(spirv);
    shaderc_compiler_release(compiler);
    return module;
}

static void make_pipeline(struct rig *rig)
{
    VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = 1,
                                         .pSetLayouts = &rig->set_layout};
    VK(vkCreatePipelineLayout(rig->device, &layout, NULL, &rig->layout));
    VkComputePipelineCreateInfo pipeline = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = compile_kernel(rig->device),
                  .pName = "main"},
        .layout = rig->layout};
    VK(vkCreateComputePipelines(rig->device, VK_NULL_HANDLE, 1, &pipeline, NULL, &rig->pipeline));
    vkDestroyShaderModule(rig->device, pipeline.stage.module, NULL);
}

static VkCommandBuffer begin_commands(const struct rig *rig)
{
    VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = rig->command_pool,
                                        .commandBufferCount = 1};
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    VkCommandBuffer commands;
    VK(vkAllocateCommandBuffers(rig->device, &info, &commands));
    VK(vkBeginCommandBuffer(commands, &begin));
    return commands;
}

static void record(struct rig *rig)
{
    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .queueFamilyIndex = rig->family};
    VK(vkCreateCommandPool(rig->device, &pool, NULL, &rig->command_pool));

    rig->dispatch = begin_commands(rig);
    vkCmdBindPipeline(rig->dispatch, VK_PIPELINE_BIND_POINT_COMPUTE, rig->pipeline);
    vkCmdBindDescriptorSets(rig->dispatch, VK_PIPELINE_BIND_POINT_COMPUTE, rig->layout, 0, 1,
                            &rig->set, 0, NULL);
    vkCmdDispatch(rig->dispatch, 1, 1, 1);
    VK(vkEndCommandBuffer(rig->dispatch));

    VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                               .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                               .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
    rig->show_to_host = begin_commands(rig);
    vkCmdPipelineBarrier(rig->show_to_host, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                         VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0, NULL, 0, NULL);
    VK(vkEndCommandBuffer(rig->show_to_host));
}

static void submit_and_poll(struct rig *rig, VkCommandBuffer commands)
{
    rig->submitted++;
    VkTimelineSemaphoreSubmitInfo signal = {.sType =
                                                VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                            .signalSemaphoreValueCount = 1,
                                            .pSignalSemaphoreValues = &rig->submitted};
    VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                           .pNext = &signal,
                           .commandBufferCount = 1,
                           .pCommandBuffers = &commands,
                           .signalSemaphoreCount = 1,
                           .pSignalSemaphores = &rig->timeline};
    VK(vkQueueSubmit(rig->queue, 1, &submit, VK_NULL_HANDLE));
    for (uint64_t reached = 0; reached < rig->submitted;)
        VK(vkGetSemaphoreCounterValue(rig->device, rig->timeline, &reached));
}

static void verify(struct rig *rig)
{
    submit_and_poll(rig, rig->show_to_host);
    for (size_t i = 0; i < ELEMENTS; i++)
        if (rig->values[i] != i + 1)
            errx(EXIT_FAILURE, "element %zu is %u, and should be %zu", i, rig->values[i], i + 1);
}

static void close_rig(const struct rig *rig)
{
    VK(vkDeviceWaitIdle(rig->device));
    vkDestroyCommandPool(rig->device, rig->command_pool, NULL);
    vkDestroyPipeline(rig->device, rig->pipeline, NULL);
    vkDestroyPipelineLayout(rig->device, rig->layout, NULL);
    vkDestroyDescriptorPool(rig->device, rig->set_pool, NULL);
    vkDestroyDescriptorSetLayout(rig->device, rig->set_layout, NULL);
    vkDestroyBuffer(rig->device, rig->buffer, NULL);
    vkFreeMemory(rig->device, rig->memory, NULL);
    vkDestroySemaphore(rig->device, rig->timeline, NULL);
    vkDestroyDevice(rig->device, NULL);
    vkDestroyInstance(rig->instance, NULL);
}

static void open_rig(struct rig *rig, const char *device_name)
{
    open_device(rig, device_name);
    make_buffer(rig);
    make_set(rig);
    make_pipeline(rig);
    record(rig);
    submit_and_poll(rig, rig->dispatch); /* A driver may leave its compiling until now. */
}

void measure_idle(const char *device_name, unsigned seconds)
{
    struct rig rig = {0};
    open_rig(&rig, device_name);
    verify(&rig);
    clock_t before = clock();
    sleep(seconds);
    double used = (double)(clock() - before) / CLOCKS_PER_SEC;
    write_rows(&used, 1, sizeof used);
    close_rig(&rig);
}

void measure_submit(const char *device_name, double seconds)
{
    enum { TIMES_PER_BLOCK = 1 << 16 };
    struct rig rig = {0};
    open_rig(&rig, device_name);

    double *times = NULL, deadline = seconds_now() + seconds;
    size_t count = 0;
    do {
        if (count % TIMES_PER_BLOCK == 0)
            times = allocate(times, count + TIMES_PER_BLOCK, sizeof *times);
        double start = seconds_now();
        submit_and_poll(&rig, rig.dispatch);
        times[count++] = seconds_now() - start;
    } while (seconds_now() < deadline);

    verify(&rig);
    write_rows(times, count, sizeof *times);
    free(times);
    close_rig(&rig);
}
