/* The entry point that was asked for, with the globals that it reaches. */
#pragma once

#include "wgsl/ir/ast.h"
#include "wgsl/ir/translation.h"

struct entry_point {
    struct decl *function;
    uint32_t workgroup_size[3];
    decl_list variables; /* The globals that it uses. */
    decl_list bindings;  /* As in wgsl_translation's interface. */
    const struct decl *push;
    bool uses_storage_barrier;
};

/* Takes a checked module, and marks the declarations that are reached. */
struct entry_point wgsl_find_entry(struct context *cx, const struct ast_module *module,
                                   const struct wgsl_params *params);

/* Fills in *out's interface and `incomplete`, with memory from `arena`. */
void wgsl_reflect(const struct ast_module *module, const struct entry_point *entry,
                  struct arena *arena, struct wgsl_translation *out);
