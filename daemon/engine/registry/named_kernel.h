/* A kernel that was stored under a name. */
#pragma once

#include "engine/registry/item.h"
#include "shader/module.h"

struct named_kernel {
    struct item item;
    struct module_source source; /* As it was sent, with the constants of its PUT. */
    enum language language;      /* As detected by the compiler. */
    struct digest key;           /* Its module_key. */
};

extern const struct item_class kernel_item_class;

/* Makes a deep copy. Of the original's item, only the name is read. */
struct named_kernel *named_kernel_copy(const struct named_kernel *original);
