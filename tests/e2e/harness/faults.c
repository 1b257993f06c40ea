/* A library to preload, which makes calls to Vulkan and to the disk fail. faults.py drives it
 * through the file that FAULTS_FILE names; only files under FAULTS_FOLDER are disturbed. */
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan.h>

#define EXPORTED __attribute__((visibility("default")))

/* Declares `real`: the function that this one stands in front of. */
#define FIND_REAL(name)                                                                            \
    __typeof__(name) *real = NULL;                                                                 \
    *(void **)&real = dlsym(RTLD_NEXT, #name)

enum { OUT_OF_DEVICE_MEMORY = -2, DEVICE_LOST = -4 };

/* Keep these two in step with faults.py. */
enum fault { NONE, VULKAN, SUBMIT, STALL, DISK, FULL_DISK, CRASH, WRONG, DROP, WATCHDOG };

static struct control {
    atomic_int fault;
    atomic_int countdown; /* Calls to let through first. */
    atomic_int fired;
    atomic_int objects; /* Vulkan's, made and not yet destroyed. */
} * control;

__attribute__((constructor)) static void attach(void)
{
    const char *path = getenv("FAULTS_FILE");
    int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    void *shared = mmap(NULL, sizeof *control, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (shared == MAP_FAILED)
        abort();
    control = shared;
    close(file);
}

/* A full disk stays full; any other fault comes once. */
static bool is_due(enum fault fault)
{
    if (control->fault != (int)fault)
        return false;
    int left = control->countdown--;
    bool due = left == 0 || (left < 0 && fault == FULL_DISK);
    control->fired += due;
    return due;
}

/* Vulkan leaves the outputs of a call that fails undefined, so these are spoiled. */
#define OBJECT(create, destroy)                                                                    \
    EXPORTED int create(void *device, const void *info, const void *allocator, void **out);        \
    int create(void *device, const void *info, const void *allocator, void **out)                  \
    {                                                                                              \
        if (is_due(VULKAN)) {                                                                      \
            *out = control;                                                                        \
            return OUT_OF_DEVICE_MEMORY;                                                           \
        }                                                                                          \
        FIND_REAL(create);                                                                         \
        int result = real(device, info, allocator, out);                                           \
        control->objects += result == 0;                                                           \
        return result;                                                                             \
    }                                                                                              \
    DESTROYER(destroy)

#define DESTROYER(destroy)                                                                         \
    EXPORTED void destroy(void *device, void *object, const void *allocator);                      \
    void destroy(void *device, void *object, const void *allocator)                                \
    {                                                                                              \
        if (object == control)                                                                     \
            abort();                                                                               \
        control->objects -= object != NULL;                                                        \
        FIND_REAL(destroy);                                                                        \
        real(device, object, allocator);                                                           \
    }

#define FALLIBLE(name, parameters, arguments)                                                      \
    EXPORTED int name parameters;                                                                  \
    int name parameters                                                                            \
    {                                                                                              \
        FIND_REAL(name);                                                                           \
        return is_due(VULKAN) ? OUT_OF_DEVICE_MEMORY : real arguments;                             \
    }

OBJECT(vkAllocateMemory, vkFreeMemory)
OBJECT(vkCreateBuffer, vkDestroyBuffer)
OBJECT(vkCreateCommandPool, vkDestroyCommandPool)
OBJECT(vkCreateDescriptorPool, vkDestroyDescriptorPool)
OBJECT(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout)
OBJECT(vkCreatePipelineCache, vkDestroyPipelineCache)
OBJECT(vkCreatePipelineLayout, vkDestroyPipelineLayout)
OBJECT(vkCreateQueryPool, vkDestroyQueryPool)
OBJECT(vkCreateSemaphore, vkDestroySemaphore)
OBJECT(vkCreateShaderModule, vkDestroyShaderModule)
DESTROYER(vkDestroyPipeline)

/* clang-format off */
FALLIBLE(vkAllocateCommandBuffers, (void *device, const void *info, void **out), (device, info, out))
FALLIBLE(vkAllocateDescriptorSets, (void *device, const void *info, void **out), (device, info, out))
FALLIBLE(vkBeginCommandBuffer, (void *commands, const void *info), (commands, info))
FALLIBLE(vkEndCommandBuffer, (void *commands), (commands))
FALLIBLE(vkBindBufferMemory, (void *device, void *buffer, void *memory, uint64_t offset),
         (device, buffer, memory, offset))
FALLIBLE(vkMapMemory, (void *device, void *memory, uint64_t at, uint64_t size, uint32_t flags, void **out),
         (device, memory, at, size, flags, out))
/* clang-format on */

EXPORTED int vkCreateComputePipelines(void *device, void *cache, uint32_t count, const void *infos,
                                      const void *allocator, void **out);
int vkCreateComputePipelines(void *device, void *cache, uint32_t count, const void *infos,
                             const void *allocator, void **out)
{
    FIND_REAL(vkCreateComputePipelines);
    int result =
        is_due(VULKAN) ? OUT_OF_DEVICE_MEMORY : real(device, cache, count, infos, allocator, out);
    control->objects += result == 0 ? (int)count : 0;
    return result;
}

EXPORTED int vkCreateDevice(void *adapter, const void *info, const void *allocator, void **out);
int vkCreateDevice(void *adapter, const void *info, const void *allocator, void **out)
{
    while (control->fault == STALL)
        usleep(1000);
    if (is_due(VULKAN)) {
        *out = control;
        return OUT_OF_DEVICE_MEMORY;
    }
    FIND_REAL(vkCreateDevice);
    return real(adapter, info, allocator, out);
}

EXPORTED int vkQueueSubmit(void *queue, uint32_t count, const VkSubmitInfo *submits, void *fence);
int vkQueueSubmit(void *queue, uint32_t count, const VkSubmitInfo *submits, void *fence)
{
    FIND_REAL(vkQueueSubmit);
    if (is_due(VULKAN) || is_due(SUBMIT) || (control->fault == WATCHDOG && control->fired))
        return DEVICE_LOST;
    VkSubmitInfo emptied = *submits;
    emptied.commandBufferCount = 0;
    bool dropped = submits->signalSemaphoreCount > 0 && is_due(DROP);
    return real(queue, count, dropped ? &emptied : submits, fence);
}

EXPORTED int vkWaitSemaphores(void *device, const void *info, uint64_t timeout_ns);
int vkWaitSemaphores(void *device, const void *info, uint64_t timeout_ns)
{
    FIND_REAL(vkWaitSemaphores);
    int result = real(device, info, timeout_ns);
    if (result == 0 && is_due(WATCHDOG))
        sleep(1);
    return result;
}

EXPORTED void vkCmdDispatch(void *commands, uint32_t x, uint32_t y, uint32_t z);
void vkCmdDispatch(void *commands, uint32_t x, uint32_t y, uint32_t z)
{
    FIND_REAL(vkCmdDispatch);
    real(commands, control->fault == WRONG && x > 0 ? x - 1 : x, y, z);
}

static bool is_watched(int descriptor)
{
    char alias[32], target[PATH_MAX] = "";
    snprintf(alias, sizeof alias, "/proc/self/fd/%d", descriptor);
    const char *folder = getenv("FAULTS_FOLDER");
    return folder && readlink(alias, target, sizeof target - 1) > 0 &&
           strncmp(target, folder, strlen(folder)) == 0;
}

static void crash_if_due(int descriptor)
{
    if (control && control->fault == CRASH && is_watched(descriptor) && is_due(CRASH))
        kill(getpid(), SIGKILL);
}

static bool disk_fails(int descriptor)
{
    crash_if_due(descriptor);
    bool armed = control && (control->fault == DISK || control->fault == FULL_DISK);
    if (!armed || !is_watched(descriptor) || !(is_due(DISK) || is_due(FULL_DISK)))
        return false;
    errno = ENOSPC;
    return true;
}

/* The C library's headers give the parameters reserved names. */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
EXPORTED ssize_t write(int file, const void *bytes, size_t size)
{
    FIND_REAL(write);
    return disk_fails(file) ? -1 : real(file, bytes, size);
}

EXPORTED int fsync(int file)
{
    FIND_REAL(fsync);
    return disk_fails(file) ? -1 : real(file);
}

EXPORTED int openat(int folder, const char *name, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    FIND_REAL(openat);
    return flags & O_CREAT && disk_fails(folder) ? -1 : real(folder, name, flags, mode);
}

EXPORTED int mkdirat(int folder, const char *name, mode_t mode)
{
    FIND_REAL(mkdirat);
    return disk_fails(folder) ? -1 : real(folder, name, mode);
}

EXPORTED int renameat(int from_folder, const char *from, int to_folder, const char *to)
{
    FIND_REAL(renameat);
    return disk_fails(to_folder) ? -1 : real(from_folder, from, to_folder, to);
}

/* Removing a file makes room on a full disk. */
EXPORTED int unlinkat(int folder, const char *name, int flags)
{
    crash_if_due(folder);
    FIND_REAL(unlinkat);
    struct stat file;
    bool makes_room = control && control->fault == FULL_DISK && is_watched(folder) &&
                      fstatat(folder, name, &file, 0) == 0 && file.st_size >= 256 << 10;
    if (makes_room)
        control->fault = NONE;
    return real(folder, name, flags);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
