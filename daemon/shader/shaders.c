/* Puts the disk cache in front of the compiler. */
#include "shader/shaders.h"

#include <shaderc/shaderc.h>
#include <stdlib.h>

#include "base/containers/arena.h"
#include "base/system/alloc.h"
#include "base/system/numeric.h"
#include "kernels/files.h"
#include "shader/compile.h"
#include "shader/disk_cache.h"
#include "shader/optimise.h"

/* Some thousands of kernels. */
#define DISK_CACHE_BYTES (256 * MIB)

struct shaders {
    struct shaderc_compiler *compiler;
    struct disk_cache *cache; /* May be NULL. */
    struct digest toolchain;  /* Of the compiler and of every file that a kernel could include. */
    struct arena arena;
    ARRAY(const char *) secrets; /* The last is NULL. */
};

static struct digest digest_toolchain(void)
{
    struct text all = {0};
    text_printf(&all, "%s\n%s", compiler_identity, optimiser_passes);
    for (size_t i = 0; i < kernel_files.count; i++) {
        const struct embedded_file *file = &kernel_files.items[i];
        text_printf(&all, "\n%s %zu\n%s", file->name, file->length, file->text);
    }
    return digest_finish(&all);
}

enum status shaders_open(const char *cache_dir, struct shaders **out, struct error *err)
{
    struct shaders *shaders = NEW(struct shaders);
    *ARRAY_PUSH(&shaders->arena, &shaders->secrets) = NULL;
    shaders->toolchain = digest_toolchain();
    shaders->compiler = shaderc_compiler_initialize();

    enum status status = STATUS_OK;
    if (!shaders->compiler)
        status = error_set(err, STATUS_OUT_OF_MEMORY, "the host has no memory to start shaderc");
    else if (cache_dir)
        status = disk_cache_open(cache_dir, DISK_CACHE_BYTES, &shaders->cache, err);

    if (status == STATUS_OK)
        *out = shaders;
    else
        shaders_close(shaders);
    return status;
}

void shaders_close(struct shaders *shaders)
{
    if (!shaders)
        return;
    disk_cache_close(shaders->cache);
    if (shaders->compiler)
        shaderc_compiler_release(shaders->compiler);
    arena_free(&shaders->arena);
    free(shaders);
}

void shaders_add_secret(struct shaders *shaders, const char *path)
{
    if (!path)
        return;
    shaders->secrets.items[shaders->secrets.count - 1] = arena_string(&shaders->arena, path);
    *ARRAY_PUSH(&shaders->arena, &shaders->secrets) = NULL;
}

const char *const *shaders_secrets(const struct shaders *shaders)
{
    return shaders->secrets.items;
}

/* All that a kernel knows of the device is in its prelude, so the key needs nothing more. */
struct digest shaders_key(const struct shaders *shaders, const char *file, const char *prelude)
{
    struct text all = {0};
    text_append_bytes(&all, &shaders->toolchain, sizeof shaders->toolchain);
    text_printf(&all, "%s\n%s", file, prelude);
    return digest_finish(&all);
}

enum status shaders_get(struct shaders *shaders, const char *file, const char *prelude,
                        struct blob *spirv, bool *from_disk, struct error *err)
{
    struct digest key = shaders_key(shaders, file, prelude);
    *from_disk = shaders_load(shaders, &key, spirv);
    if (*from_disk)
        return STATUS_OK;

    TRY(builtin_compile(shaders->compiler, file, prelude, spirv, err));
    shaders_store(shaders, &key, *spirv);
    return STATUS_OK;
}

void shaders_store(struct shaders *shaders, const struct digest *key, struct blob entry)
{
    if (shaders->cache)
        disk_cache_put(shaders->cache, key, entry);
}

bool shaders_load(struct shaders *shaders, const struct digest *key, struct blob *out)
{
    return shaders->cache && disk_cache_get(shaders->cache, key, out);
}
