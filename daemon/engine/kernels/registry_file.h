/* Named kernels as files in a folder. Each call blocks, and only one may be under way at a time. */
#pragma once

#include "base/containers/tree.h"
#include "shader/module.h"

struct named_kernel {
    struct arena arena; /* Holds all that this points to. */
    const char *name;
    struct module_source source; /* As it was sent, with the constants of its PUT. */
    enum language language;      /* As detected by the compiler. */
    struct digest key;           /* Its module_key. */
    struct tree_node node;       /* In its namespace, once it is registered. */
};

/* Makes a deep copy. The original's arena is ignored. */
struct named_kernel *named_kernel_copy(const struct named_kernel *original);
/* Accepts NULL. */
void named_kernel_free(struct named_kernel *kernel);

/* Replaces `old` with `next`, of the same name. One of them may be NULL, for none. Once it has
 * succeeded, a crash cannot undo it. A failure changes nothing; a full disk is
 * STATUS_OUT_OF_MEMORY. */
MUST_USE enum status registry_file_change(const char *folder, const struct named_kernel *old,
                                          const struct named_kernel *next, struct error *err);

/* Passes each kernel in the folder to `take`. An unusable file is logged, and never deleted. */
void registry_file_load_all(const char *folder,
                            void (*take)(void *context, struct named_kernel *kernel),
                            void *context);
