/* Checks a call of a constructor, a user's function, bitcast or a built-in function. */
#include <string.h>

#include "wgsl/check/check.h"

static void check_function_call(struct wgsl_checker *c, struct ast_expr *e)
{
    const struct decl *function = e->decl;
    if (wgsl_is_entry(function))
        FAIL(c->cx, e->at, "'%s' is an entry point, which cannot be called", e->name->text);
    if (e->operands.count != function->parts.count)
        FAIL(c->cx, e->at, "'%s' takes %zu argument(s), not %zu", e->name->text,
             function->parts.count, e->operands.count);
    for (size_t i = 0; i < e->operands.count; i++) {
        struct ast_expr *argument = e->operands.items[i];
        wgsl_check_as(c, argument, function->parts.items[i]->type);
        if (argument->type->kind == TYPE_POINTER && argument->root)
            argument->root->escapes = true;
    }
    e->type = function->type;
    e->stage = STAGE_RUNTIME;
    e->effects = true;
}

static bool has_bits(const struct type *type)
{
    return type->kind <= TYPE_VECTOR && type->scalar != SCALAR_BOOL;
}

static void check_bitcast(struct wgsl_checker *c, struct ast_expr *e)
{
    if (e->templates.count != 1 || e->operands.count != 1)
        FAIL(c->cx, e->at, "'bitcast' is written like bitcast<u32>(x)");
    const struct type *to = wgsl_check_type(c, e->templates.items[0]);
    struct ast_expr **operand = &e->operands.items[0];
    const struct type *from = wgsl_check_value(c, *operand);
    if (!has_bits(from) || !has_bits(to) || from->size != to->size)
        FAIL(c->cx, e->at, "bitcast cannot make %s of %s: both must be numbers, of one size",
             to->name, from->name);
    if (from == to) { /* This also allows f16, which is smaller than a u32. */
        wgsl_apply_cast(c, e, "conversion", to->scalar);
        return;
    }
    if (to->scalar != SCALAR_U32) {
        *operand = wgsl_expr(c->cx, EXPR_CALL, e->at, *operand, NULL);
        wgsl_apply_cast(c, *operand, "bitcast", SCALAR_U32);
    }
    wgsl_apply_cast(c, e, "bitcast", to->scalar);
}

void wgsl_check_call(struct wgsl_checker *c, struct ast_expr *e)
{
    if (wgsl_check_construct(c, e))
        return;
    if (e->decl && e->decl->kind == DECL_FUNCTION) {
        check_function_call(c, e);
    } else if (!e->decl && strcmp(e->name->text, "bitcast") == 0) {
        check_bitcast(c, e);
    } else if (!e->decl && e->name->builtin) {
        if (e->templates.count > 0)
            FAIL(c->cx, e->at, "'%s' takes no template list", e->name->text);
        wgsl_check_operands(c, e);
        wgsl_apply_builtin(c, e);
    } else {
        wgsl_unknown(c, e, "a function");
    }
}
