/* After its names, a kernel's file has the entry point and the languages, each ended by a NUL, and
 * then the source. If the first line says so, constants come before the source: each one's name and
 * its bits in hex, both ended by a NUL, and then one more NUL. */
#include "engine/registry/named_kernel.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/device/language.h"

enum { PLAIN, WITH_CONSTANTS };

struct named_kernel *named_kernel_copy(const struct named_kernel *original)
{
    const struct item names = {.class = &kernel_item_class,
                               .namespace = original->source.namespace,
                               .name = original->item.name};
    struct named_kernel *kernel = item_create(&names, sizeof *kernel);
    kernel->source = original->source;
    kernel->language = original->language;
    kernel->key = original->key;
    module_source_copy(&kernel->source, &kernel->item.cached.arena);
    kernel->item.bytes = kernel->source.size + 1;
    for (size_t i = 0; i < kernel->source.constant_count; i++)
        kernel->item.bytes +=
            sizeof *kernel->source.constants + strlen(kernel->source.constants[i].name) + 1;
    return kernel;
}

static size_t encode(const struct item *item, struct text *out)
{
    const struct named_kernel *kernel = (const struct named_kernel *)item;
    const struct module_source *source = &kernel->source;
    item_put_string(out, source->entry ? source->entry : "");
    item_put_string(out, language_name(source->language));
    item_put_string(out, language_name(kernel->language));
    for (size_t i = 0; i < source->constant_count; i++)
        text_printf(out, "%s%c%" PRIx64 "%c", source->constants[i].name, '\0',
                    source->constants[i].bits, '\0');
    if (source->constant_count)
        item_put_string(out, "");
    text_append_bytes(out, source->bytes, source->size);
    return source->constant_count ? WITH_CONSTANTS : PLAIN;
}

/* Returns false if they are cut short. */
static bool decode_constants(const char **at, const char *end, struct module_source *source,
                             struct arena *arena)
{
    ARRAY(struct constant_value) constants = {0};
    const char *name = NULL;
    while ((name = item_take_string(at, end)) && *name) {
        const char *bits = item_take_string(at, end);
        if (!bits)
            return false;
        *ARRAY_PUSH(arena, &constants) = (struct constant_value){name, strtoull(bits, NULL, 16)};
    }
    source->constants = constants.items;
    source->constant_count = constants.count;
    return name != NULL;
}

static struct item *decode(const struct item *names, size_t first_line, const char *at,
                           const char *end)
{
    const char *entry = item_take_string(&at, end), *given = item_take_string(&at, end);
    const char *detected = item_take_string(&at, end);
    if (!entry || !given || !detected)
        return NULL;
    struct named_kernel kernel = {.item.name = names->name,
                                  .language = language_find(detected),
                                  .source = {.namespace = names->namespace,
                                             .language = language_find(given),
                                             .entry = entry[0] ? entry : NULL}};
    struct arena arena = {0};
    struct item *copy = NULL;
    if (first_line == PLAIN || decode_constants(&at, end, &kernel.source, &arena)) {
        kernel.source.bytes = at;
        kernel.source.size = (size_t)(end - at);
        kernel.key = module_key(&kernel.source);
        copy = &named_kernel_copy(&kernel)->item;
    }
    arena_free(&arena);
    return copy;
}

const struct item_class kernel_item_class = {
    .kind = ITEM_KERNEL,
    .noun = "kernel",
    .plural = "kernels",
    .first_lines = (const char *const[]){[PLAIN] = "gpuserve kernel 1\n",
                                         [WITH_CONSTANTS] = "gpuserve kernel 1 with constants\n",
                                         NULL},
    .encode = encode,
    .decode = decode,
};
