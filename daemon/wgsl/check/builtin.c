/* Checks a use of an operator or a built-in function, and folds it if its operands are known. */
#include <string.h>

#include "wgsl/builtins/builtin.h"
#include "wgsl/check/check.h"

static size_t component_count(const struct type *type)
{
    return (size_t)columns_of(type) * rows_of(type);
}

/* Collects one component of each operand. A scalar is broadcast. */
static void gather(const struct fold *f, size_t component, union numeric out[MAX_ARGUMENTS])
{
    for (size_t i = 0; i < MAX_ARGUMENTS; i++)
        out[i] = f->in[i][f->types[i] && f->types[i]->kind == TYPE_SCALAR ? 0 : component];
}

static void guard(struct wgsl_checker *c, struct ast_expr *e, const struct fold *f)
{
    size_t first = e->operands.count - e->builtin->guarded;
    enum stage stage = STAGE_CONST;
    for (size_t i = first; i < e->operands.count; i++) {
        const struct ast_expr *operand = e->operands.items[i];
        if (e->builtin->constant)
            wgsl_require_stage(c, operand, STAGE_CONST, "this argument");
        if (!operand->value)
            return;
        stage = operand->stage > stage ? operand->stage : stage;
    }
    for (size_t i = 0; i < component_count(e->operands.items[first]->type); i++) {
        union numeric x[MAX_ARGUMENTS];
        gather(f, i, x);
        const char *why = e->builtin->guard(f, x + first);
        if (why)
            wgsl_mark_error(c, e, stage, why);
    }
}

static void evaluate(struct wgsl_checker *c, struct ast_expr *e, struct fold *f)
{
    const struct builtin *builtin = e->builtin;
    if (builtin->whole)
        builtin->whole(f);
    for (size_t i = 0; !builtin->whole && i < component_count(e->type); i++) {
        union numeric x[MAX_ARGUMENTS];
        gather(f, i, x);
        f->out[i] = builtin->real ? real(builtin->real(x->f)) : builtin->each(f, x);
    }
    e->value = f->overflowed ? NULL : wgsl_value_of(c->cx, e->type, f->out);
    if (!e->value && builtin->any_float)
        e->stage = STAGE_RUNTIME;
    else if (!e->value)
        wgsl_mark_error(c, e, e->stage,
                        wgsl_format(c->cx, "the result of '%s' is not a number that %s can hold",
                                    builtin->name, e->type->name));
}

void wgsl_apply_builtin(struct wgsl_checker *c, struct ast_expr *e)
{
    struct overload overload = wgsl_choose_overload(c->cx, e);
    const struct builtin *builtin = overload.builtin;
    e->kind = EXPR_BUILTIN;
    e->builtin = builtin;
    e->type = overload.result;
    e->effects = builtin->effects;
    c->global->uses_storage_barrier |= builtin->orders_storage;
    if (!builtin->real && !builtin->each && !builtin->whole)
        e->stage = STAGE_RUNTIME;

    struct fold f = {.scalar = overload.scalar, .result = e->type};
    for (size_t i = 0; i < e->operands.count; i++) {
        struct ast_expr *operand = e->operands.items[i];
        wgsl_convert(c, operand, overload.parameters[i]);
        f.types[i] = operand->type;
        if (operand->value)
            wgsl_flatten(c->cx, operand->value, f.in[i]);
    }
    bool known = wgsl_inherit(e);
    if (builtin->guard)
        guard(c, e, &f);
    if (known && !e->fault && e->stage != STAGE_RUNTIME)
        evaluate(c, e, &f);
}

void wgsl_apply_operator(struct wgsl_checker *c, struct ast_expr *e)
{
    bool arithmetic = e->operands.count == 2 && wgsl_listed("+ - * / %", e->name->text);
    for (size_t i = 0; arithmetic && i < 2; i++) {
        const struct type *one = e->operands.items[i]->type;
        const struct type *other = e->operands.items[1 - i]->type;
        if (one->kind == TYPE_SCALAR && other->kind == TYPE_VECTOR &&
            (wgsl_scalar_converts(one->scalar, other->scalar) ||
             wgsl_scalar_converts(other->scalar, one->scalar)))
            e->operands.items[i] = wgsl_splat(c, e->operands.items[i], other->count);
    }
    wgsl_apply_builtin(c, e);
}

void wgsl_apply_cast(struct wgsl_checker *c, struct ast_expr *e, const char *cast, enum scalar to)
{
    const char *name = wgsl_format(c->cx, "%s to %s", cast, wgsl_scalar_type(c->cx, to)->name);
    e->name = wgsl_name(c->cx, name, strlen(name));
    wgsl_apply_builtin(c, e);
}
