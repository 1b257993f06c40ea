/* Puts the disk cache in front of the compiler's child. */
#include "shader/module.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/system/alloc.h"
#include "base/system/log.h"
#include "shader/child.h"
#include "shader/compile.h"
#include "shader/messages.h"
#include "shader/wire.h"

static struct blob blob_of(struct text *text)
{
    (void)alloc_checked_text(text);
    return (struct blob){text->chars, text->length};
}

struct digest module_variant_key(const struct digest *base, const struct module_source *variant)
{
    struct module_source rest = *variant;
    rest.bytes = base;
    rest.size = sizeof *base;
    struct text all = {0};
    wire_string(&(struct wire){.out = &all},
                ""); /* This differs from any source, whose namespace is not empty. */
    message_write_request(&all, NULL, rest);
    return digest_finish(&all);
}

struct digest module_key(const struct module_source *source)
{
    struct module_source plain = *source;
    plain.constant_count = 0;
    struct text all = {0};
    message_write_request(&all, NULL, plain);
    struct digest key = digest_finish(&all);
    return source->constant_count > 0 ? module_variant_key(&key, source) : key;
}

void module_source_copy(struct module_source *source, struct arena *arena)
{
    source->namespace = arena_string(arena, source->namespace);
    source->entry = source->entry ? arena_string(arena, source->entry) : NULL;
    source->bytes = arena_copy(arena, source->bytes, source->size);
    struct constant_value *constants =
        arena_copy(arena, source->constants, source->constant_count * sizeof *constants);
    for (size_t i = 0; i < source->constant_count; i++)
        constants[i].name = arena_string(arena, constants[i].name);
    source->constants = constants;
}

/* The child is this program, so the executable's size and date identify our own passes. */
static struct digest disk_key(const struct caps *caps, struct blob request)
{
    struct stat program = {0};
    (void)stat("/proc/self/exe", &program);
    struct text all = {0};
    struct wire wire = {.out = &all};
    wire_number(&wire, (uint64_t)program.st_size, UINT64_MAX);
    wire_number(&wire, (uint64_t)program.st_mtim.tv_sec, UINT64_MAX);
    wire_string(&wire, compiler_identity);
    wire_string(&wire, caps->driver);
    wire_bytes(&wire, request);
    return digest_finish(&all);
}

static bool load_cached(struct shaders *shaders, const struct digest *key,
                        const struct target *target, struct module *out)
{
    struct blob entry;
    if (!shaders_load(shaders, key, &entry))
        return false;
    struct error err;
    bool valid = message_read_reply(entry, target, out, &err) == STATUS_OK;
    free(entry.bytes);
    if (!valid) {
        log_write(LOG_WARNING, "a kernel in the cache is not sound, and will be made again");
        module_free(out);
    }
    out->from_disk = valid;
    return valid;
}

enum status module_build(struct shaders *shaders, const struct module_limits *limits,
                         const struct module_source *source, struct module *out, struct error *err)
{
    if (!caps_has(limits->caps, FEATURE_USER_KERNELS))
        return error_set(err, STATUS_UNSUPPORTED, "users' kernels cannot run here: %s",
                         limits->caps->why_off[FEATURE_USER_KERNELS]);

    struct target target = target_of(limits->caps);
    struct text request = {0}, reply = {0};
    message_write_request(&request, &target, *source);
    struct digest key = disk_key(limits->caps, blob_of(&request));

    enum status status = STATUS_OK;
    if (!load_cached(shaders, &key, &target, out)) {
        status = child_run(limits, shaders_secrets(shaders), blob_of(&request), &reply, err);
        if (status == STATUS_OK)
            status = message_read_reply(blob_of(&reply), &target, out, err);
        if (status == STATUS_OK)
            shaders_store(shaders, &key, blob_of(&reply));
    }
    if (status == STATUS_COMPILE_ERROR && out->diagnostics.count == 0)
        ARRAY_PUSH(&out->arena, &out->diagnostics)->message =
            arena_string(&out->arena, err->detail);
    text_free(&request);
    text_free(&reply);
    return status;
}

void module_free(struct module *module)
{
    arena_free(&module->arena);
    *module = (struct module){0};
}
