/* Builds a user's kernel into a module that is safe to run, from the disk cache or else in the
 * compiler's child process. Several threads may build at once, and each build blocks. */
#pragma once

#include <stdatomic.h>

#include "base/containers/arena.h"
#include "base/device/caps.h"
#include "base/device/interface.h"
#include "shader/digest.h"
#include "shader/shaders.h"

/* How far a build goes. A driver can take very long to compile with placeholder constants. */
enum module_goal {
    MODULE_IF_CHOSEN, /* Yields no code if the workgroup size needs a constant that is not given. */
    MODULE_LIST_CONSTANTS, /* Only lists the constants. */
    MODULE_TO_RUN,         /* Yields code, taking such a size to be 1, as Vulkan does. */
};

struct module_source {
    /* Part of the cache's key, so that no namespace can detect another's source. */
    const char *namespace;
    enum language language; /* LANGUAGE_UNKNOWN to tell by content. */
    const void *bytes;
    size_t size;
    const char *entry;                      /* NULL if there is only one. */
    const struct constant_value *constants; /* In order of name. */
    size_t constant_count;
    enum module_goal goal;
};

/* The device that the child builds for, and the limits on the build. */
struct module_limits {
    const struct caps *caps;
    uint64_t seconds, memory_bytes;
    const atomic_bool *abandoned; /* May be NULL. Once it is set, builds fail within moments. */
};

struct module {
    struct arena arena; /* Holds all that this points to. */
    enum language language;
    struct interface interface;
    /* Validated, within the device's limits, hardened and specialised. Its entry point is called
     * main. It is empty if a required constant was not given, or if the goal needs no code. */
    struct blob spirv;
    struct blob driver_cache; /* The pipeline cache from the child's test pipeline. May be empty. */
    /* Set if the driver ends long loops early. The interface's last binding is then ours: it takes
     * a zeroed struct plan_status, which the kernel raises if a loop was cut short. */
    bool checks_loops;
    bool from_disk;
    ARRAY(struct diagnostic) diagnostics; /* On failure. */
};

/* Sources that give the same module have equal keys. A small source may be hashed on the loop. */
struct digest module_key(const struct module_source *source);
/* Returns the key of a source that differs only in its goal and constants from the source whose key
 * is `base`. It is quick whatever the size. */
struct digest module_variant_key(const struct digest *base, const struct module_source *variant);

/* Replaces everything that the source points to with a copy in `arena`. */
void module_source_copy(struct module_source *source, struct arena *arena);

/* The interface as its author wrote it. */
static inline struct interface module_user_interface(const struct module *module)
{
    struct interface interface = module->interface;
    interface.binding_count -= module->checks_loops;
    return interface;
}

/* Fills a zeroed *out, which the caller frees even on failure. A crash or a hang in the child gives
 * STATUS_COMPILE_ERROR, as an error in the source does. */
MUST_USE enum status module_build(struct shaders *shaders, const struct module_limits *limits,
                                  const struct module_source *source, struct module *out,
                                  struct error *err);
void module_free(struct module *module);
