/* Creates the Vulkan instance, and sends the messages of its layers to our log. */
#include <stdlib.h>
#include <string.h>

#include "base/system/alloc.h"
#include "base/system/log.h"
#include "gpu/internal.h"

static VKAPI_ATTR VkBool32 VKAPI_CALL log_message(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                                  VkDebugUtilsMessageTypeFlagsEXT types,
                                                  const VkDebugUtilsMessengerCallbackDataEXT *data,
                                                  void *context)
{
    (void)severity, (void)context;
    /* The loader complains of every installed driver that has no hardware to drive. */
    if (types & VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT)
        log_write(LOG_ERROR, "vulkan validation: %s", data->pMessage);
    else
        log_write(LOG_DEBUG, "vulkan: %s", data->pMessage);
    return VK_FALSE;
}

static bool has_extension(const char *name)
{
    uint32_t count = 0;
    if (vkEnumerateInstanceExtensionProperties(NULL, &count, NULL) < 0)
        return false;
    VkExtensionProperties *extensions = alloc_zeroed(count, sizeof *extensions);
    if (vkEnumerateInstanceExtensionProperties(NULL, &count, extensions) < 0)
        count = 0;
    bool found = false;
    for (uint32_t i = 0; i < count && !found; i++)
        found = strcmp(extensions[i].extensionName, name) == 0;
    free(extensions);
    return found;
}

enum status instance_create(struct vulkan_instance *out, struct error *err)
{
    const VkDebugUtilsMessengerCreateInfoEXT messages = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_GENERAL_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        .pfnUserCallback = log_message,
    };
    const char *debug_utils = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
    bool listen = has_extension(debug_utils);
    const VkInstanceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
        .pNext = listen ? &messages : NULL,
        .pApplicationInfo = &(VkApplicationInfo){.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                                 .pApplicationName = "gpuserve",
                                                 .apiVersion = VK_API_VERSION_1_3},
        .enabledExtensionCount = listen,
        .ppEnabledExtensionNames = &debug_utils,
    };
    VkInstance handle = VK_NULL_HANDLE;
    VkResult result = vkCreateInstance(&info, NULL, &handle);
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
        return error_set(err, STATUS_UNAVAILABLE,
                         "no Vulkan driver could be loaded. " INSTALL_ADVICE);
    TRY(result_check(result, "start Vulkan", err));
    out->handle = handle;
    if (!listen)
        return STATUS_OK;

    PFN_vkCreateDebugUtilsMessengerEXT create =
        INSTANCE_FUNCTION(handle, vkCreateDebugUtilsMessengerEXT);
    return RESULT_CREATED(create(handle, &messages, NULL, &out->messenger), out->messenger,
                          "listen to Vulkan", err);
}

void instance_destroy(struct vulkan_instance *instance)
{
    if (instance->messenger) {
        PFN_vkDestroyDebugUtilsMessengerEXT destroy =
            INSTANCE_FUNCTION(instance->handle, vkDestroyDebugUtilsMessengerEXT);
        destroy(instance->handle, instance->messenger, NULL);
    }
    if (instance->handle)
        vkDestroyInstance(instance->handle, NULL);
}
