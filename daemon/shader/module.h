/* Users' kernels, made safe to run: from the disk cache, or else from the compiler's child process.
 * Any thread may ask, at the same time as others, but each build blocks. */
#pragma once

#include <stdatomic.h>

#include "base/arena.h"
#include "base/caps.h"
#include "base/interface.h"
#include "shader/digest.h"
#include "shader/shaders.h"

struct module_source {
    const char *namespace;  /* No two share a cache entry, so none can learn of another's source. */
    enum language language; /* LANGUAGE_UNKNOWN to tell by content. */
    const void *bytes;
    size_t size;
    const char *entry;                      /* NULL if there is only one. */
    const struct constant_value *constants; /* In order of name. */
    size_t constant_count;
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
     * point is called main. Empty if a required constant was not given. */
    struct blob spirv;
    struct blob pipeline_cache; /* The driver's, from the child's trial. May be empty. */
    bool from_disk;
    ARRAY(struct diagnostic) diagnostics; /* On failure. */
};

/* Equal for sources that give the same module. Quick enough for the loop thread if `size` is small.
 */
struct digest module_key(const struct module_source *source);

/* Fills a zeroed *out, which the caller frees even on failure. A crash or a hang in the child is
 * STATUS_COMPILE_ERROR, as a fault in the source is. */
MUST_USE enum status module_build(struct shaders *shaders, const struct module_limits *limits,
                                  const struct module_source *source, struct module *out,
                                  struct error *err);
void module_free(struct module *module);
