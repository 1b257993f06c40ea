/* Helpers that several passes use to build and query the syntax tree. */
#include "wgsl/ir/ast.h"

#include <string.h>

struct ast_expr *wgsl_expr(struct context *cx, enum ast_expr_kind kind, uint32_t at,
                           struct ast_expr *first, struct ast_expr *second)
{
    struct ast_expr *e = MAKE(cx, struct ast_expr, 1);
    e->kind = kind;
    e->at = at;
    if (first)
        APPEND(cx, &e->operands, first);
    if (second)
        APPEND(cx, &e->operands, second);
    return e;
}

const struct attribute *wgsl_attribute(const struct decl *decl, const char *name)
{
    for (size_t i = 0; i < decl->attributes.count; i++)
        if (strcmp(decl->attributes.items[i].name->text, name) == 0)
            return &decl->attributes.items[i];
    return NULL;
}

bool wgsl_is_entry(const struct decl *decl)
{
    return wgsl_attribute(decl, "compute") || wgsl_attribute(decl, "vertex") ||
           wgsl_attribute(decl, "fragment");
}

bool wgsl_is_buffer(const struct decl *decl)
{
    return decl->reference &&
           (decl->reference->space == SPACE_UNIFORM || decl->reference->space == SPACE_STORAGE);
}
