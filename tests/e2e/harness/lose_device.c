/* A library to preload, which loses the device once the file named by LOSE_DEVICE_FILE exists. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

enum { VK_ERROR_DEVICE_LOST = -4 };

typedef int submit_function(void *queue, uint32_t count, const void *submits, void *fence);

__attribute__((visibility("default"))) submit_function vkQueueSubmit;

int vkQueueSubmit(void *queue, uint32_t count, const void *submits, void *fence)
{
    const char *path = getenv("LOSE_DEVICE_FILE");
    if (path && access(path, F_OK) == 0)
        return VK_ERROR_DEVICE_LOST;
    submit_function *submit = NULL;
    *(void **)&submit = dlsym(RTLD_NEXT, "vkQueueSubmit");
    return submit(queue, count, submits, fence);
}
