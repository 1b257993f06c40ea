/* Checks an expression, by its kind. */
#include "wgsl/check/check.h"

static void check_literal(const struct wgsl_checker *c, struct ast_expr *e)
{
    e->type = e->value->type;
    if (e->type->has_f16 && !c->module->f16)
        FAIL(c->cx, e->at, "f16 needs 'enable f16;' at the top of the source");
}

static void check_name(struct wgsl_checker *c, struct ast_expr *e)
{
    if (wgsl_find_type(c, e))
        FAIL(c->cx, e->at, "'%s' is a type, not a value", e->name->text);
    struct decl *decl = e->decl;
    if (!decl || decl->kind == DECL_FUNCTION)
        wgsl_unknown(c, e, "a value");

    e->type = decl->type;
    e->value = decl->value;
    e->fault = decl->fault;
    e->reference = decl->reference;
    e->stage = decl->kind == DECL_CONST      ? STAGE_CONST
               : decl->kind == DECL_OVERRIDE ? STAGE_OVERRIDE
                                             : STAGE_RUNTIME;
    if (decl->kind == DECL_VAR)
        e->root = decl;
    else if (decl->kind == DECL_LET && decl->type->kind == TYPE_POINTER)
        e->root = decl->initializer->root;
}

static void check_logic(struct wgsl_checker *c, struct ast_expr *e)
{
    struct ast_expr *left = e->operands.items[0];
    struct ast_expr *right = e->operands.items[1];
    e->type = wgsl_scalar_type(c->cx, SCALAR_BOOL);
    wgsl_check_as(c, left, e->type);
    bool decided = left->value && left->value->number.i == (e->kind == EXPR_OR);
    c->unevaluated += decided;
    wgsl_check_as(c, right, e->type);
    c->unevaluated -= decided;

    bool known = wgsl_inherit(e);
    if (decided) {
        e->value = left->value;
        e->fault = NULL;
    } else if (known) {
        e->value = right->value;
    }
}

static void check_operator(struct wgsl_checker *c, struct ast_expr *e)
{
    wgsl_check_operands(c, e);
    wgsl_apply_operator(c, e);
}

void wgsl_check_expr(struct wgsl_checker *c, struct ast_expr *e)
{
    wgsl_descend(c->cx, e->at);
    switch (e->kind) {
    case EXPR_LITERAL:
        check_literal(c, e);
        break;
    case EXPR_NAME:
        check_name(c, e);
        break;
    case EXPR_CALL:
        wgsl_check_call(c, e);
        break;
    case EXPR_BUILTIN:
        check_operator(c, e);
        break;
    case EXPR_AND:
    case EXPR_OR:
        check_logic(c, e);
        break;
    case EXPR_ADDRESS:
        wgsl_check_address(c, e);
        break;
    case EXPR_DEREFERENCE:
        wgsl_check_dereference(c, e);
        break;
    case EXPR_INDEX:
        wgsl_check_index(c, e);
        break;
    default:
        wgsl_check_member(c, e);
    }
    wgsl_ascend(c->cx);
}

struct type *wgsl_check_value(struct wgsl_checker *c, struct ast_expr *e)
{
    wgsl_check_expr(c, e);
    struct type *type = e->type;
    if (!type)
        FAIL(c->cx, e->at, "'%s' returns nothing", e->name->text);
    if (type->kind == TYPE_ATOMIC)
        FAIL(c->cx, e->at, "%s is not read like that; use atomicLoad(&...)", type->name);
    if (!type->constructible && type->kind != TYPE_POINTER)
        FAIL(c->cx, e->at, "%s cannot be read as a whole; index it, or take its address with &",
             type->name);
    if (type->size > MAX_VALUE_BYTES)
        FAIL(c->cx, e->at, "%s takes %u bytes, and the limit for a value is %d", type->name,
             type->size, MAX_VALUE_BYTES);
    return type;
}

void wgsl_check_as(struct wgsl_checker *c, struct ast_expr *e, struct type *type)
{
    wgsl_check_value(c, e);
    wgsl_convert(c, e, type);
}

void wgsl_check_operands(struct wgsl_checker *c, struct ast_expr *e)
{
    for (size_t i = 0; i < e->operands.count; i++)
        wgsl_check_value(c, e->operands.items[i]);
}
