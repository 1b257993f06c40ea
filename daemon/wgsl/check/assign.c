/* Checks assignments. */
#include "wgsl/check/check.h"

static void check_target(struct wgsl_checker *c, const struct stmt *s)
{
    struct ast_expr *target = s->target;
    wgsl_check_expr(c, target);
    if (target->kind == EXPR_SWIZZLE)
        FAIL(c->cx, target->at,
             "several components cannot be assigned at once; take one at a time");
    if (!target->reference && target->kind == EXPR_NAME)
        FAIL(c->cx, target->at, "'%s' cannot change: it was not declared with 'var'",
             target->name->text);
    if (!target->reference)
        FAIL(c->cx, s->at, "only a variable, or a part of one, can be assigned to");
    if (!target->reference->writable)
        FAIL(c->cx, s->at, "this %s memory is read-only%s",
             wgsl_space_name(target->reference->space),
             target->reference->space == SPACE_STORAGE ? "; declare it read_write" : "");
    if (!target->type->constructible)
        FAIL(c->cx, s->at, "%s cannot be assigned%s", target->type->name,
             target->type->kind == TYPE_ATOMIC ? "; use atomicStore" : " as a whole");
    if (s->steps && (target->type->kind != TYPE_SCALAR || !is_integer(target->type->scalar)))
        FAIL(c->cx, s->at, "++ and -- are for i32 and u32, not %s", target->type->name);
}

/* Turns `a += b` into `let p = &a; *p = *p + b`, so that a is found once and read before b. */
static void expand_compound(struct wgsl_checker *c, struct stmt *s)
{
    s->decl = MAKE(c->cx, struct decl, 1);
    *s->decl =
        (struct decl){.kind = DECL_LET, .type = s->target->reference, .initializer = s->target};

    struct ast_expr *target = wgsl_expr(c->cx, EXPR_NAME, s->target->at, NULL, NULL);
    target->decl = s->decl;
    target->type = s->target->type;
    target->reference = s->target->reference;
    target->stage = STAGE_RUNTIME;
    s->target = target;

    s->expr = wgsl_expr(c->cx, EXPR_BUILTIN, s->at, target, s->expr);
    s->expr->name = s->operation;
    wgsl_apply_operator(c, s->expr);
}

void wgsl_check_assignment(struct wgsl_checker *c, struct stmt *s)
{
    check_target(c, s);
    wgsl_check_value(c, s->expr);
    if (s->operation)
        expand_compound(c, s);
    wgsl_convert(c, s->expr, s->target->type);
}
