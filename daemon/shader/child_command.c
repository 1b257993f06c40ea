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

static void add_unique(struct string_list *list, const char *prefix, const char *rest,
                       size_t length)
{
    struct text word = {0};
    text_append(&word, prefix);
    text_append_bytes(&word, rest, length);
    bool known = false;
    for (size_t i = 0; i < list->count; i++)
        known |= strcmp(list->items[i], alloc_checked_text(&word)) == 0;
    if (!known)
        *ARRAY_PUSH(list->arena, list) = arena_string(list->arena, alloc_checked_text(&word));
    text_free(&word);
}

static char **finish(struct string_list *list)
{
    *ARRAY_PUSH(list->arena, list) = NULL;
    return list->items;
}

static int add_library_folder(struct dl_phdr_info *library, size_t size, void *list)
{
    (void)size;
    const char *name = library->dlpi_name;
    const char *slash = name ? strrchr(name, '/') : NULL;
    if (slash)
        add_unique(list, CHILD_LIBRARIES, name, (size_t)(slash - name) + 1);
    return 0;
}

char **child_arguments(struct arena *arena, const char *const *secrets)
{
    struct string_list list = {.arena = arena};
    char parent[16];
    (void)snprintf(parent, sizeof parent, "%d", getpid());
    add_unique(&list, "gpuserve", "", 0);
    add_unique(&list, CHILD_ARGUMENT, "", 0);
    add_unique(&list, parent, "", 0);
    dl_iterate_phdr(add_library_folder, &list);
    for (const char *const *secret = secrets; *secret; secret++)
        add_unique(&list, CHILD_SECRET, *secret, strlen(*secret));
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
        add_unique(&list, forced[i], "", 0);
    if (scratch) {
        add_unique(&list, "TMPDIR=", scratch, strlen(scratch));
        add_unique(&list, "XDG_RUNTIME_DIR=", scratch, strlen(scratch));
    }
    for (char **variable = environ; *variable; variable++)
        if (is_inherited(*variable))
            add_unique(&list, *variable, "", 0);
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
