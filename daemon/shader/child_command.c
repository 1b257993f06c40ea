/* Tells the child what it needs to load the daemon's driver, and nothing else about the daemon. */
#include "shader/child_command.h"

#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/system/alloc.h"

/* The variables of loaders, layers, drivers and sanitizers. Any other might hold a secret. */
static const char *const inherited[] = {
    "LD_LIBRARY_PATH=*",
    "HOME=*",
    "XDG_*",
    "VK_*",
    "DISABLE_*",
    "NODEVICE_SELECT=*",
    "MESA_*",
    "GALLI*_*",
    "LP_*",
    "LVP_*",
    "NIR_*",
    "DRI_PRIME=*",
    "RADV_*",
    "ACO_*",
    "AMD_*",
    "ANV_*",
    "INTEL_*",
    "NVK_*",
    "__GL*",
    "__EGL_*",
    "__NV_*",
    "__VK_*",
    "NVIDIA_VISIBLE_DEVICES=*",
    "CUDA_VISIBLE_DEVICES=*",
    "?SAN_OPTIONS=*",
    "UBSAN_OPTIONS=*",
};

/* A driver's cache is closed to the child, since it holds other namespaces' kernels. */
static const char *const forced[] = {"MESA_SHADER_CACHE_DISABLE=true", "__GL_SHADER_DISK_CACHE=0"};

struct string_list {
    struct arena *arena;
    char **items;
    size_t count;
};

static void add_unique(struct string_list *list, const char *word)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], word) == 0)
            return;
    *ARRAY_PUSH(list->arena, list) = arena_string(list->arena, word);
}

static char **finish(struct string_list *list)
{
    *ARRAY_PUSH(list->arena, list) = NULL;
    return list->items;
}

static int add_library_folder(struct dl_phdr_info *library, size_t size, void *context)
{
    struct string_list *list = context;
    (void)size;
    const char *name = library->dlpi_name;
    const char *slash = name ? strrchr(name, '/') : NULL;
    if (slash)
        add_unique(list,
                   arena_printf(list->arena, CHILD_LIBRARIES "%.*s/", (int)(slash - name), name));
    return 0;
}

char **child_arguments(struct arena *arena, const char *const *secrets)
{
    struct string_list list = {.arena = arena};
    add_unique(&list, "gpuserve");
    add_unique(&list, CHILD_ARGUMENT);
    add_unique(&list, phrase("%d", getpid()).chars);
    dl_iterate_phdr(add_library_folder, &list);
    for (const char *const *secret = secrets; *secret; secret++)
        add_unique(&list, arena_printf(arena, CHILD_SECRET "%s", *secret));
    return finish(&list);
}

static bool is_inherited(const char *variable)
{
    for (size_t i = 0; i < COUNT_OF(inherited); i++)
        if (fnmatch(inherited[i], variable, 0) == 0)
            return true;
    return false;
}

/* Of two variables with one name, getenv finds the first. */
char **child_environment(struct arena *arena, const char *scratch)
{
    struct string_list list = {.arena = arena};
    for (size_t i = 0; i < COUNT_OF(forced); i++)
        add_unique(&list, forced[i]);
    if (scratch) {
        add_unique(&list, arena_printf(arena, "TMPDIR=%s", scratch));
        add_unique(&list, arena_printf(arena, "XDG_RUNTIME_DIR=%s", scratch));
    }
    for (char **variable = environ; *variable; variable++)
        if (is_inherited(*variable))
            add_unique(&list, *variable);
    return finish(&list);
}

const char *child_scratch_create(struct arena *arena)
{
    // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing changes the environment.
    const char *const parents[] = {getenv("XDG_RUNTIME_DIR"), getenv("TMPDIR"), "/tmp", "/dev/shm"};
    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        char path[PATH_MAX];
        if (parents[i] && parents[i][0] == '/' &&
            snprintf(path, sizeof path, "%s/gpuserve-cc-XXXXXX", parents[i]) < PATH_MAX &&
            mkdtemp(path))
            return arena_string(arena, path);
    }
    return NULL;
}

/* The child can make only plain files there. */
void child_scratch_remove(const char *scratch)
{
    DIR *listing = scratch ? opendir(scratch) : NULL;
    if (!listing)
        return;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this listing.
    for (const struct dirent *entry; (entry = readdir(listing));)
        (void)unlinkat(dirfd(listing), entry->d_name, 0);
    closedir(listing);
    (void)rmdir(scratch);
}
