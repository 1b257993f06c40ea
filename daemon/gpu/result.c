/* Turns Vulkan's result codes into our errors. */
#include "gpu/internal.h"

enum status result_check(VkResult result, const char *doing, struct error *err)
{
    switch (result) {
    case VK_SUCCESS:
        return STATUS_OK;
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    case VK_ERROR_TOO_MANY_OBJECTS:
    case VK_ERROR_MEMORY_MAP_FAILED:
    case VK_ERROR_OUT_OF_POOL_MEMORY:
    case VK_ERROR_FRAGMENTED_POOL:
    case VK_ERROR_FRAGMENTATION:
        return error_set(err, STATUS_OUT_OF_MEMORY, "the driver has no memory left to %s", doing);
    case VK_ERROR_DEVICE_LOST:
        return error_set(
            err, STATUS_DEVICE_LOST,
            "the device was lost while trying to %s; try again once the daemon has restarted",
            doing);
    default:
        return error_set(err, STATUS_INTERNAL, "cannot %s: the driver answered VkResult %d", doing,
                         (int)result);
    }
}
