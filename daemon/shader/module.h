/* Users' kernels, made safe to run: from the disk cache, or else from the compiler's child process.
 * Any thread may ask, at the same time as others, but each build blocks. */
#pragma once

#include <stdatomic.h>

#include "base/containers/arena.h"
#include "base/device/caps.h"
#include "base/device/interface.h"
#include "shader/digest.h"
#include "shader/shaders.h"

/* How far a build goes. The driver can take very long over values that nobody meant. */
enum module_goal {
    MODULE_IF_CHOSEN,      /* Stops at the interface if the workgroup size lacks a constant. */
    MODULE_LIST_CONSTANTS, /* Finds the interface's constants, and nothing else of it. */
    MODULE_TO_RUN,         /* Such a size is 1, as in Vulkan. */
};

struct module_source {
    const char *namespace;  /* No two share a cache entry, so none can learn of another's source. */
    enum language language; /* LANGUAGE_UNKNOWN to tell by content. */
    const void *bytes;
    size_t size;
    const char *entry;                      /* NULL if there is only one. */
    const struct constant_value *constants; /* In order of name. */
    size_t constant_count;
    enum module_goal goal;
};

/* What the child works for, and within. */
struct module_limits {
    const struct caps *caps;
    uint64_t seconds, memory_bytes;
    const atomic_bool *abandoned; /* May be NULL. Once it is set, builds fail within moments. */
};

struct module {
    struct arena arena; /* Holds all that this points to. */
    enum language language;
    struct interface interface;
    /* Validated, within the device's limits, hardened, and with its constants worked in. Its entry
     * point is called main. Empty if a required constant was not given, or if the goal stops short
     * of it. */
    struct blob spirv;
    struct blob driver_cache; /* The driver's, from the child's trial. May be empty. */
    /* On a driver that cuts loops short, the interface's last binding is not the user's. It takes a
     * zeroed struct plan_status, which the kernel raises if a loop was cut. */
    bool checks_loops;
    bool from_disk;
    ARRAY(struct diagnostic) diagnostics; /* On failure. */
};

/* Equal for sources that give the same module. Quick enough for the loop thread if `size` is small.
 */
struct digest module_key(const struct module_source *source);
/* A key for a source that differs only in its goal and constants from the one whose key is `base`.
 * It is quick whatever the size. */
struct digest module_variant_key(const struct digest *base, const struct module_source *variant);

/* Gives the source a copy of its constants, in `arena`. */
void module_source_copy_constants(struct module_source *source, struct arena *arena);

/* The interface as its author wrote it. */
static inline struct interface module_user_interface(const struct module *module)
{
    struct interface interface = module->interface;
    interface.binding_count -= module->checks_loops;
    return interface;
}

/* Fills a zeroed *out, which the caller frees even on failure. A crash or a hang in the child is
 * STATUS_COMPILE_ERROR, as a fault in the source is. */
MUST_USE enum status module_build(struct shaders *shaders, const struct module_limits *limits,
                                  const struct module_source *source, struct module *out,
                                  struct error *err);
void module_free(struct module *module);
